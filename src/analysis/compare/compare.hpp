// Sets two groups of runs side by side. The run is the unit of variation: the pauses of one run
// share its machine and its moment, so they say little about the next run's.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "telltale/reader.hpp"

namespace telltale::analysis::compare {

enum class Unit : std::uint8_t { count, nanoseconds, bytes };

struct Measure {
  Unit unit = Unit::count;
  double value = 0;
  /// A count or a total, which is 0 in a run that lacks it. A mean or a maximum is unknown there.
  bool additive = true;
};

/// By the metric's name.
using Run = std::map<std::string, Measure>;

/// Student's t, with the standard error of what it estimates.
struct Estimate {
  double value = 0;
  double error = 0;
  double freedom = 0;  ///< Degrees; 0 if there were too few runs for an interval.

  /// Half the width of the interval. `confidence` is between 0 and 1.
  [[nodiscard]] std::optional<double> margin(double confidence) const;
};

struct Metric {
  std::string name;
  Unit unit = Unit::count;
  std::vector<double> a;  ///< One value for each run that has it.
  std::vector<double> b;
};

std::vector<Metric> tabulate(std::span<const Run> a, std::span<const Run> b);

/// `values` must not be empty.
Estimate mean_of(std::span<const double> values);
/// The mean of `b` less `scale` times the mean of `a`, by Welch's method.
Estimate difference(const Metric& metric, double scale = 1);

struct Condition {
  enum class Sort : std::uint8_t {
    ratio,   ///< B's mean against A's times (1 + limit).
    change,  ///< B's mean less A's, against the limit.
    level,   ///< B's mean against the limit.
  };
  Sort sort = Sort::ratio;
  bool above = true;
  double limit = 0;
};

struct Verdict {
  bool met = false;
  bool has_interval = false;  ///< Otherwise the bare values decided it.
};

/// Met only if the whole interval is past the limit.
Verdict test(const Metric& metric, const Condition& condition, double confidence);

}  // namespace telltale::analysis::compare

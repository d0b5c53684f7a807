// Sets two groups of runs side by side. The run is the unit of variation: the pauses of one run
// share its machine and its moment, so they say little about the next run's.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace telltale::analysis::compare {

enum class Unit : std::uint8_t { count, nanoseconds, bytes };

struct Measure {
  Unit unit = Unit::count;
  double value = 0;
  /// The event type that it is worked out from; empty if missing events cannot change it.
  std::string source = {};
  /// A count or a total, which is 0 in a run that has other events of its source's domain. A mean
  /// or a maximum is unknown there.
  bool additive = false;
};

/// By the metric's name.
using Run = std::map<std::string, Measure>;

/// A run, with what its trace can vouch for.
struct MeasuredRun {
  Run measures = {};
  std::set<std::string> domains = {};  ///< Of which it has an event.
  std::set<std::string> unseen = {};   ///< Types and domains that were not looked at.
  std::set<std::string> lacking = {};  ///< Those with events missing; the empty one is all.
  std::map<std::string, std::uint32_t> sample_every = {};  ///< By type.
};

/// The runs of A or of B.
struct Side {
  std::vector<double> values = {};  ///< One for each run that has the metric.
  std::size_t unrecorded = 0;       ///< Runs that could not have had it.
  std::size_t incomplete = 0;       ///< Runs whose value lacks some events.
};

struct Metric {
  std::string name = {};
  Unit unit = Unit::count;
  Side a = {};
  Side b = {};
  bool additive = false;
  bool sampled_alike = true;  ///< In every run.
};

std::vector<Metric> tabulate(std::span<const MeasuredRun> a, std::span<const MeasuredRun> b);

/// Student's t, with the standard error of what it estimates.
struct Estimate {
  double value = 0;
  double error = 0;
  double freedom = 0;  ///< Degrees; 0 if there were too few runs for an interval.

  /// Half the width of the interval. `confidence` is between 0 and 1.
  [[nodiscard]] std::optional<double> margin(double confidence) const;
};

/// No side may be empty, here or in `test`.
Estimate mean_of(std::span<const double> values);
/// The mean of B less that of A, by Welch's method.
Estimate difference(const Metric& metric);

struct Condition {
  enum class Sort : std::uint8_t {
    ratio,   ///< B against A times (1 + limit).
    change,  ///< B against A plus the limit.
    level,   ///< B against the limit.
  };
  Sort sort = Sort::ratio;
  bool above = true;
  double limit = 0;
};

struct Verdict {
  bool met = false;
  /// At most how often it is met when the truth is just at the limit. It is above the allowance
  /// only if the runs are too few for that.
  double false_alarms = 0;
};

/// A condition that is met stays so if any run of B moves further past the limit. A test of means
/// lacks that property: one dreadful run widens its interval by more than it moves its mean.
Verdict test(const Metric& metric, const Condition& condition, double allowance);

}  // namespace telltale::analysis::compare

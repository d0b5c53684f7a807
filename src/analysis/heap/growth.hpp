// The one rule for whether a size grows in the steady state, be it a heap's or a site's.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "base/periods.hpp"
#include "model/finding.hpp"

namespace telltale::analysis::heap {

/// No less is a finding.
inline constexpr std::uint64_t least_growth = 1 << 20;

struct Sample {
  Time time = 0;
  std::uint64_t bytes = 0;
};

/// `to` is later and larger than `from`.
struct Growth {
  Sample from;
  Sample to;

  [[nodiscard]] std::uint64_t bytes() const { return to.bytes - from.bytes; }
  [[nodiscard]] double rate() const {  ///< Bytes a second.
    return static_cast<double>(bytes()) * 1e9 / static_cast<double>(to.time - from.time);
  }
  /// "from 4 MiB to 9 MiB in 2 s, or 2.5 MiB a second"
  [[nodiscard]] std::string text() const;
};

/// `sizes` are in order of time. The first third of `run`, which reaches back to the first of them,
/// is taken as warm-up and its last tenth as the way out. In between, the size's floor must keep
/// rising, by a fiftieth in all, and not level off.
std::optional<Growth> steady_growth(std::span<const Sample> sizes, Period run);

/// With its evidence, time and cost. Growth does not stop, so it costs what it would add in the
/// whole of `run`, as a share of `total`: the process's memory, as far as that is known.
model::Finding growth_finding(std::string kind, const Growth& growth, std::uint64_t total,
                              Period run);

}  // namespace telltale::analysis::heap

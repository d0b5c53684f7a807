// An MPS log counts ticks of a clock whose rate it does not record.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace telltale::import::mps {

/// An EventClockSync: a timestamp, and what the C library's clock() gave at that moment.
struct Sync {
  std::uint64_t ticks = 0;
  std::uint64_t clock = 0;
  /// If the collector was at work then, the timestamp since which it had been.
  std::optional<std::uint64_t> collecting_since = {};
};

struct Rate {
  double ticks_per_second = 0;
  std::string method;  ///< How it was arrived at, for the user.
};

/// Nothing if the syncs do not span a step of clock().
std::optional<Rate> estimate_rate(std::vector<Sync> syncs, double clocks_per_second);

/// "2596000000", "2.596e9", "2.596GHz", "2596 MHz". Throws std::invalid_argument.
double parse_rate(std::string_view text);
std::string format_rate(double ticks_per_second);

}  // namespace telltale::import::mps

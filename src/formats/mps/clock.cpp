#include "formats/mps/clock.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "formats/common/input/words.hpp"

namespace telltale::import::mps {
namespace {

constexpr std::array<std::pair<const char*, double>, 5> rate_units{
    {{"GHz", 1e9}, {"MHz", 1e6}, {"kHz", 1e3}, {"Hz", 1}, {"", 1}}};

constexpr bool is_plausible_rate(double rate) { return rate >= 1e3 && rate <= 1e12; }

struct Interval {
  double ticks = 0;
  double seconds = 0;  ///< Of CPU time.

  [[nodiscard]] double rate() const { return ticks / seconds; }
};

double seconds_in(const std::vector<Interval>& intervals) {
  double seconds = 0;
  for (const Interval& interval : intervals) seconds += interval.seconds;
  return seconds;
}

/// The rate over the intervals that agree with the median one. Summing them cancels the rounding of
/// clock(), which is a twentieth of a short one.
double prevailing_rate(std::vector<Interval> intervals) {
  std::ranges::sort(intervals, {}, &Interval::rate);
  const double median = intervals[(intervals.size() - 1) / 2].rate();
  Interval sum;
  for (const Interval& interval : intervals) {
    if (std::abs(interval.rate() - median) > median / 50) continue;
    sum.ticks += interval.ticks;
    sum.seconds += interval.seconds;
  }
  return sum.rate();
}

}  // namespace

// clock() is the CPU time of all threads. It stands still while the process waits, and runs fast
// while several threads do. But the collector never sleeps, and it stops the client's threads, so
// while it works clock() keeps pace with the timestamps.
std::optional<Rate> estimate_rate(std::vector<Sync> syncs, double clocks_per_second) {
  constexpr double enough_seconds = 200e-6;
  std::ranges::stable_sort(syncs, {}, &Sync::ticks);
  const auto same_clock = [](const Sync& a, const Sync& b) { return a.clock == b.clock; };
  syncs.erase(std::unique(syncs.begin(), syncs.end(), same_clock), syncs.end());
  std::vector<Interval> all;
  std::vector<Interval> collecting;
  for (std::size_t i = 1; i < syncs.size(); ++i) {
    const Sync& from = syncs[i - 1];
    const Sync& to = syncs[i];
    if (to.clock < from.clock) continue;  // A 32-bit clock() wrapped.
    const Interval interval{static_cast<double>(to.ticks - from.ticks),
                            static_cast<double>(to.clock - from.clock) / clocks_per_second};
    if (!is_plausible_rate(interval.rate())) continue;
    all.push_back(interval);
    if (to.collecting_since && *to.collecting_since <= from.ticks) collecting.push_back(interval);
  }
  if (all.empty()) return std::nullopt;
  if (seconds_in(collecting) >= enough_seconds) {
    return Rate{prevailing_rate(std::move(collecting)),
                "estimated from CPU time while the collector held the program"};
  }
  return Rate{prevailing_rate(std::move(all)),
              "estimated from CPU time, which is right only for one thread that seldom sleeps"};
}

double parse_rate(std::string_view text) {
  const std::string_view typed = trimmed(text);
  const char* const end = typed.data() + typed.size();
  double number = 0;
  const std::string unit(trimmed({std::from_chars(typed.data(), end, number).ptr, end}));
  for (const auto& [name, scale] : rate_units) {
    if (strcasecmp(unit.c_str(), name) == 0 && is_plausible_rate(number * scale)) {
      return number * scale;
    }
  }
  throw std::invalid_argument(
      fmt::format("'{}' is not a rate from 1kHz to 1000GHz, such as 2.6GHz or 2600000000", text));
}

std::string format_rate(double ticks_per_second) {
  const auto* unit = rate_units.begin();
  while (unit->second > std::max(ticks_per_second, 1.0)) ++unit;
  return fmt::format("{:.5g} {}", ticks_per_second / unit->second, unit->first);
}

}  // namespace telltale::import::mps

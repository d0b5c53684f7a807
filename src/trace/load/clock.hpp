// Turns one process's stamps into the reader's time.
#pragma once

#include <limits>
#include <span>
#include <vector>

#include "guest/format/entries.hpp"
#include "guest/format/kernels.hpp"
#include "telltale/model.hpp"

namespace telltale::trace {

constexpr Time earliest_time = std::numeric_limits<Time>::min();
constexpr Time latest_time = std::numeric_limits<Time>::max();

// A file may hold any number at all, so sums stop at the ends of their range.
constexpr Time plus(Time a, Time b) {
  Time sum = 0;
  return __builtin_add_overflow(a, b, &sum) ? (b < 0 ? earliest_time : latest_time) : sum;
}
constexpr Time minus(Time a, Time b) {
  Time rest = 0;
  return __builtin_sub_overflow(a, b, &rest) ? (b > 0 ? earliest_time : latest_time) : rest;
}
constexpr void count_up(std::uint64_t& count, std::uint64_t more) {
  if (__builtin_add_overflow(count, more, &count)) count = ~std::uint64_t{0};
}

/// A piecewise linear function of ticks that never decreases and passes through the sync points.
class Clock {
 public:
  /// Counts a tick as a nanosecond.
  Clock() : Clock({}, 0) {}
  /// `syncs` is in order of monotonic time. `shift` is what is added to monotonic time.
  Clock(std::span<const format::SyncEntry> syncs, Time shift);

  /// Whether there were two sound sync points to give the rate.
  [[nodiscard]] bool calibrated() const { return calibrated_; }
  [[nodiscard]] Time from_monotonic(std::int64_t monotonic) const {
    return plus(monotonic, shift_);
  }
  [[nodiscard]] std::int64_t to_monotonic(Time time) const { return minus(time, shift_); }
  [[nodiscard]] Time from_ticks(std::uint64_t ticks) const { return segment_of(ticks).at(ticks); }

  /// Converts a stream's stamps, raising each to the one before it and the first to `floor`.
  void from_ticks(std::span<const std::uint64_t> ticks, Time floor, Time* times) const;
  /// Converts spans' lengths, given the ticks at which they ended.
  void durations(std::span<const std::uint64_t> ends, const std::uint64_t* lengths,
                 Time* durations) const;

 private:
  static constexpr int fraction_bits = format::Line::fraction_bits;

  struct Segment {
    std::uint64_t first = 0;  ///< Ticks, inclusive.
    std::uint64_t last = 0;
    Time start = 0;
    std::uint64_t rate = 0;  ///< Nanoseconds a tick, in fixed point.

    [[nodiscard]] bool holds(std::uint64_t ticks) const { return ticks - first <= last - first; }
    [[nodiscard]] Time at(std::uint64_t ticks) const {
      return start + static_cast<Time>((__uint128_t{ticks - first} * rate) >> fraction_bits);
    }
  };

  static std::uint64_t rate_between(const format::SyncEntry& from, const format::SyncEntry& to);
  bool convert_rising(std::span<const std::uint64_t> ticks, Time floor, Time* times) const;
  void add_segment(std::uint64_t first, Time start, std::uint64_t rate);
  [[nodiscard]] const Segment& segment_of(std::uint64_t ticks) const;

  std::vector<Segment> segments_;  ///< They cover all ticks, and no `at` overflows.
  Time shift_;
  bool calibrated_ = false;
};

}  // namespace telltale::trace

// The clock that a recording's events are stamped with: the cycle counter for as long as it keeps
// pace with the monotonic clock, and that clock from then on. It lies in the ring, where the tender
// checks it. Monotonic times are the host's, whose time namespace may not be the tender's.
#pragma once

#include <bit>

#include "guest/os/clock.hpp"
#include "telltale/detail/platform.h"

namespace telltale::ring {

struct Stamp {
  std::uint64_t value;
  std::uint16_t flag;  ///< format::row_given for monotonic nanoseconds; 0 for ticks.
};

inline Stamp stamp_in(std::uint16_t flag) {
  return {flag != 0 ? static_cast<std::uint64_t>(monotonic_now()) : TELLTALE_TICKS(), flag};
}

/// The time until which open spans are taken to have been open.
struct Moment {
  std::uint64_t ticks;
  std::int64_t monotonic;
};

class ClockState {
 public:
  /// `first` was taken when the recording began.
  void start(const format::SyncEntry& first, bool wants_counter);
  /// Compares the clocks at `point`, when the host was alive. With `keep`, adds it to the sync
  /// points. False if the counter has just been given up. For the tender.
  bool check(const format::SyncEntry& point, bool keep);
  /// For the host, from any thread.
  void note_alive();

  [[nodiscard]] bool is_monotonic() const { return monotonic_.load() != 0; }
  [[nodiscard]] Stamp now() const { return stamp_in(is_monotonic() ? format::row_given : 0); }
  /// For chunks and kept events; 0 if there are no ticks.
  [[nodiscard]] std::uint64_t anchor() const { return is_monotonic() ? 0 : TELLTALE_TICKS(); }
  /// Close enough for thresholds; a reader converts exactly.
  [[nodiscard]] std::int64_t nanoseconds(std::uint64_t duration, std::uint16_t flag) const {
    if (flag != 0) return static_cast<std::int64_t>(duration);
    const double scaled = static_cast<double>(duration) * std::bit_cast<double>(tick_length_.get());
    return static_cast<std::int64_t>(std::min(scaled, 0x1p62));
  }
  [[nodiscard]] Moment last_alive() const { return {alive_ticks_.get(), alive_monotonic_.get()}; }

  SyncTable sync_points;

 private:
  void calibrate(const format::SyncEntry& latest);

  // Writers read these two on the slow path, so they have a cache line that seldom changes.
  alignas(64) Shared<std::uint32_t> monotonic_;
  Shared<std::uint64_t> tick_length_;  ///< The bits of a double.
  alignas(64) Shared<std::uint64_t> alive_ticks_;
  Shared<std::int64_t> alive_monotonic_;
  Optimistic<format::SyncEntry> first_;
  Optimistic<format::SyncEntry> latest_;
};

}  // namespace telltale::ring

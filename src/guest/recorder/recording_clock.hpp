// The clock that a recording's events are stamped with: the cycle counter for as long as it keeps
// pace with the monotonic clock, and that clock from then on.
#pragma once

#include "guest/ring/layout.hpp"

namespace telltale::recorder {

struct Stamp {
  std::uint64_t value;
  std::uint16_t flag;  ///< format::row_given for monotonic nanoseconds; 0 for ticks.
};

inline Stamp stamp_in(std::uint16_t flag) {
  return {flag != 0 ? static_cast<std::uint64_t>(ring::monotonic_now()) : TELLTALE_TICKS(), flag};
}

class RecordingClock {
 public:
  /// `first` was taken when the recording began.
  void start(ring::Header& header, const format::SyncEntry& first);
  /// Compares the clocks and tells the ring that the host is alive. With `keep`, adds a sync point.
  /// False if the counter has just been given up. One thread at a time.
  bool check(ring::Header& header, bool keep);

  [[nodiscard]] bool is_monotonic() const { return monotonic_.load(); }
  [[nodiscard]] Stamp now() const { return stamp_in(is_monotonic() ? format::row_given : 0); }
  /// For chunks and kept events; 0 if there are no ticks.
  [[nodiscard]] std::uint64_t anchor() const { return is_monotonic() ? 0 : TELLTALE_TICKS(); }
  /// Close enough for thresholds; a reader converts exactly.
  [[nodiscard]] std::int64_t nanoseconds(std::uint64_t duration, std::uint16_t flag) const {
    if (flag != 0) return static_cast<std::int64_t>(duration);
    const double scaled = static_cast<double>(duration) * std::bit_cast<double>(tick_length_.get());
    return static_cast<std::int64_t>(std::min(scaled, 0x1p62));
  }

 private:
  void calibrate();

  ring::Shared<bool> monotonic_{};
  ring::Shared<std::uint64_t> tick_length_{};  ///< The bits of a double.
  format::SyncEntry first_;
  format::SyncEntry latest_;
};

}  // namespace telltale::recorder

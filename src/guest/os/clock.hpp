// The cycle counter and the sync points that tie it to the system's clocks.
#pragma once

#include "guest/format/entries.hpp"
#include "guest/ring/shared.hpp"

namespace telltale::ring {

std::int64_t monotonic_now();
/// The counter, read between two close readings of the monotonic clock.
format::SyncEntry take_sync_point();
/// Whether the counter runs at one rate on every core, as far as processor and kernel can say.
bool counter_is_trusted();
/// Names this boot: processes that share it share the monotonic clock and the counter.
Text<40> boot_id();

/// How far this process's time namespace sets the monotonic clock ahead.
std::int64_t monotonic_offset();

/// Ticks in a nanosecond between two points; 0 unless both clocks went forwards.
double tick_rate(const format::SyncEntry& earlier, const format::SyncEntry& later);
/// Whether the counter kept to `rate` between two points, as it must unless it has jumped.
bool keeps_rate(const format::SyncEntry& earlier, const format::SyncEntry& later, double rate);

/// Sync points in fixed memory: all recent ones, and older ones ever more thinly, back to the
/// first. One writer at a time.
class SyncTable {
 public:
  void add(const format::SyncEntry& point);

  template <class Visit>
  void for_each(Visit visit) const {
    for (const Place& place : places_) {
      const std::uint64_t serial = place.serial.acquire();  // Pairs with the release in `add`.
      const format::SyncEntry point = place.point.get();
      before_validating();
      if (serial != 0 && place.serial.get() == serial) visit(point);
    }
  }
  /// The first and the latest; zero if there are none.
  [[nodiscard]] std::pair<format::SyncEntry, format::SyncEntry> ends() const;

 private:
  static constexpr std::size_t levels = 8;
  static constexpr std::size_t level_size = 32;
  struct Place {
    Shared<std::uint64_t> serial;  ///< 0 while it is written.
    Optimistic<format::SyncEntry> point;
  };

  Shared<std::uint64_t> count_;
  std::array<Place, 1 + levels * level_size> places_;
};

}  // namespace telltale::ring

#include "guest/ring/clock_state.hpp"

namespace telltale::ring {

void ClockState::start(const format::SyncEntry& first, bool wants_counter) {
  // Two points from the outset, so that even a process that dies at once has a rate.
  constexpr std::int64_t least_baseline = 50'000;
  format::SyncEntry latest;
  do {
    latest = take_sync_point();
  } while (wants_counter && latest.monotonic - first.monotonic < least_baseline);
  first_.set(first);
  alive_ticks_.set(latest.ticks);
  alive_monotonic_.set(latest.monotonic);

  monotonic_.store(wants_counter && tick_rate(first, latest) != 0 ? 0 : 1);
  if (is_monotonic()) return;
  sync_points.add(first);
  sync_points.add(latest);
  calibrate(latest);
}

bool ClockState::check(const format::SyncEntry& point, bool keep) {
  alive_monotonic_.set(point.monotonic);
  if (is_monotonic()) return true;
  const format::SyncEntry latest = latest_.get();
  if (!keeps_rate(latest, point, tick_rate(first_.get(), latest))) {
    monotonic_.store(1);
    sync_points.add(latest);
    sync_points.add({format::counter_given_up, point.monotonic, point.wall});
    return false;
  }
  alive_ticks_.set(point.ticks);
  if (tick_rate(latest, point) == 0) return true;  // Another core's counter lags a little.
  calibrate(point);
  if (keep) sync_points.add(point);
  return true;
}

void ClockState::note_alive() {
  alive_ticks_.raise_to(anchor());
  alive_monotonic_.raise_to(monotonic_now());
}

void ClockState::calibrate(const format::SyncEntry& latest) {
  latest_.set(latest);
  tick_length_.set(std::bit_cast<std::uint64_t>(1 / tick_rate(first_.get(), latest)));
}

}  // namespace telltale::ring

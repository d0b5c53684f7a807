#include "guest/recorder/recording_clock.hpp"

#include "guest/recorder/config.hpp"

namespace telltale::recorder {
namespace {

bool wants_counter() {
  const char* const chosen = ring::environment("TELLTALE_CLOCK");
  if (chosen == nullptr) return ring::counter_is_trusted();
  if (ring::equal_ignoring_case(trimmed(chosen), "monotonic")) return false;
  if (ring::equal_ignoring_case(trimmed(chosen), "counter")) return true;
  warn_unreadable("TELLTALE_CLOCK", chosen, "counter or monotonic");
  return ring::counter_is_trusted();
}

void note_alive(ring::Header& header, const format::SyncEntry& point) {
  header.alive_ticks.set(point.ticks);
  header.alive_monotonic.set(point.monotonic);
}

}  // namespace

void RecordingClock::start(ring::Header& header, const format::SyncEntry& first) {
  const bool wanted = wants_counter();
  first_ = first;
  // Two points from the outset, so that even a process that dies at once has a rate.
  constexpr std::int64_t least_baseline = 50'000;
  do {
    latest_ = ring::take_sync_point();
  } while (wanted && latest_.monotonic - first_.monotonic < least_baseline);
  note_alive(header, latest_);

  monotonic_.store(!wanted || ring::tick_rate(first_, latest_) == 0);
  if (is_monotonic()) return;
  header.sync_points.add(first_);
  header.sync_points.add(latest_);
  calibrate();
}

bool RecordingClock::check(ring::Header& header, bool keep) {
  const format::SyncEntry point = ring::take_sync_point();
  if (is_monotonic()) {
    header.alive_monotonic.set(point.monotonic);
    return true;
  }
  if (!ring::keeps_rate(latest_, point, ring::tick_rate(first_, latest_))) {
    monotonic_.store(true);
    header.sync_points.add(latest_);
    header.sync_points.add({format::counter_given_up, point.monotonic, point.wall});
    header.alive_monotonic.set(point.monotonic);
    return false;
  }
  note_alive(header, point);
  if (ring::tick_rate(latest_, point) == 0) return true;  // Another core's counter lags a little.
  latest_ = point;
  calibrate();
  if (keep) header.sync_points.add(point);
  return true;
}

void RecordingClock::calibrate() {
  tick_length_.set(std::bit_cast<std::uint64_t>(1 / ring::tick_rate(first_, latest_)));
}

}  // namespace telltale::recorder

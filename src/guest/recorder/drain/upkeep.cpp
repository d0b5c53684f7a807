#include "guest/recorder/drain/upkeep.hpp"

#include "guest/recorder/drain/drain.hpp"
#include "guest/recorder/drain/rotation.hpp"
#include "guest/recorder/drain/snapshots.hpp"
#include "guest/recorder/emit/gates.hpp"
#include "guest/recorder/emit/keep.hpp"
#include "guest/recorder/emit/meters.hpp"
#include "guest/recorder/pool/chunks.hpp"
#include "guest/recorder/pool/slots.hpp"
#include "guest/recorder/warnings.hpp"

namespace telltale::recorder {
namespace {

constexpr std::int64_t tick_period = 100 * ring::millisecond;
/// The first ticks come sooner and each keeps a sync point, so a short run has a good rate too.
constexpr std::uint64_t early_ticks = 6;

void write_new_sync_points(Recording& recording, std::int64_t now) {
  OutputLease out(recording);
  // An idle recording's file does not grow.
  if (!out.ok() || !out.part().has_new_events.exchange(false)) return;
  std::int64_t& written_until = recording.upkeep.sync_written_until;
  out.write_sync_points(std::max(written_until, now - 3 * ring::second));
  written_until = recording.ring.header().alive_monotonic.get();
}

void tend_file(Recording& recording, std::int64_t now, bool flush) {
  if (flush) flush_chunks(recording);
  if (flush || recording.upkeep.ticks <= early_ticks) write_new_sync_points(recording, now);
  OutputPart* const part = recording.output.current.load();
  if (part == nullptr || recording.config.has_callbacks()) return;
  part->file.extend_index();
  recording.ring.header().last_index.set(part->file.last_index());
}

void tick(Recording& recording, std::int64_t now) {
  Upkeep& upkeep = recording.upkeep;
  const bool early = ++upkeep.ticks <= early_ticks;
  upkeep.next_tick.set(now + (early ? ring::millisecond << upkeep.ticks : tick_period));
  if (upkeep.next_second == 0) upkeep.next_second = now + ring::second;
  const bool each_second = now >= upkeep.next_second;

  // The very first tick may come too soon after the start to improve on its sync points.
  check_clock(recording, (early && upkeep.ticks > 1) || each_second);
  recording.pool.cannot_grow.set(false);
  if (recording.config.ring_mode) renew_keep_allowances(recording);
  tend_slots(recording);
  revoke_idle_chunks(recording);
  if (each_second) {
    upkeep.next_second = now + ring::second;
    // Now and then even unchanged, as a ring or a rotated file may no longer have their figures.
    const bool forgets = recording.config.ring_mode || recording.config.rotates();
    write_meters(++upkeep.seconds % 60 == 0 && forgets);
  }
  if (!recording.config.ring_mode) tend_file(recording, now, each_second);
}

}  // namespace

void check_clock(Recording& recording, bool keep) {
  if (recording.clock.check(recording.ring.header(), keep)) return;
  refresh_gates();
  warn(Message::of("the cycle counter jumped, so the slower monotonic clock is used from here on"));
}

bool do_upkeep(Recording& recording) {
  Upkeep& upkeep = recording.upkeep;
  const std::int64_t now = ring::monotonic_now();
  const bool tick_is_due = now >= upkeep.next_tick.get();
  if (!tick_is_due && !upkeep.snapshot_wanted.load() && !is_too_large(recording)) return false;

  const ring::Shield shield;
  if (upkeep.in_progress.exchange(true)) return false;
  take_requested_snapshot(recording);
  if (tick_is_due) tick(recording, now);
  if (recording.config.rotates()) rotate_if_due(recording, now);
  upkeep.in_progress.store(false);  // Pairs with the next holder's exchange.
  return true;
}

}  // namespace telltale::recorder

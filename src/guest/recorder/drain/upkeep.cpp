#include "guest/recorder/drain/upkeep.hpp"

#include "guest/drain/rotation.hpp"
#include "guest/drain/tending.hpp"
#include "guest/recorder/pool/chunks.hpp"
#include "guest/recorder/pool/slots.hpp"
#include "guest/recorder/warnings.hpp"

namespace telltale::recorder {
namespace {

/// Only from a dead watcher: one that is merely stopped may be half way through a rotation.
void relieve_watcher(const Recording& recording) {
  ring::Header& header = recording.header();
  header.tending.watcher_due.set(0);
  if (header.tending.tender.get() != ring::Tender::watcher) return;
  header.trace.may_be_torn.set(1);
  header.tending.tender.replace(ring::Tender::watcher, ring::Tender::nobody);
}

void keep_house(Recording& recording, std::int64_t now) {
  recording.pool.cannot_grow.set(false);
  end_exited_slots(recording);
  const bool pool_is_short = revoke_idle_chunks(recording);
  recording.upkeep.next_housekeeping.set(now + drain::tick_period / (pool_is_short ? 10 : 1));
  print_notices(recording);
  if (!recording.link.exists() || drain::is_watched(recording.ring, now)) return;
  if (!recording.link.is_attached() && !recording.link.is_lost()) attach_to_watcher(recording);
  call_watcher(recording);
}

void tend(Recording& recording, std::int64_t now, bool stands_in) {
  const drain::TenderLock lock(recording.ring, ring::Tender::host);
  if (!lock.held()) return;
  const DrainTurn turn(recording);
  if (!turn.ok()) return;
  if (stands_in) {
    drain::take_wanted_snapshot(turn.drainer());
    if (now >= recording.header().tending.next_tick.get()) {
      drain::tick(turn.drainer());
      drain::check_ring_file(recording.ring, recording.storage.descriptor());
    }
  }
  drain::rotate_if_due(turn.drainer());
}

}  // namespace

bool do_upkeep(Recording& recording, bool drained) {
  if (this_thread.in_output) return false;
  Upkeep& upkeep = recording.upkeep;
  const ring::Tending& tending = recording.header().tending;
  const std::int64_t now = ring::monotonic_now();
  const bool keeps_house = now >= upkeep.next_housekeeping.get();
  const bool stands_in = !drain::is_watched(recording.ring, now) &&
                         (now >= tending.next_tick.get() || tending.snapshot_wanted.get() != 0) &&
                         (recording.config.ring_mode || recording.writer_may_drain());
  // A writer that outruns the watcher must not leave the file to outgrow its size.
  const bool may_rotate = drained && recording.config.rotation.size != 0;
  if (!keeps_house && !stands_in && !may_rotate && !recording.output.is_behind()) return false;

  const ring::Shield shield;
  if (keeps_house && !upkeep.in_housekeeping.exchange(true)) {
    keep_house(recording, now);
    upkeep.in_housekeeping.store(false);  // Pairs with the next holder's exchange.
  }
  if (stands_in || may_rotate) tend(recording, now, stands_in);
  if (recording.output.is_behind()) {
    const DrainTurn turn(recording);
    if (turn.ok()) recording.output.reopen(recording.header().trace.identity());
  }
  return stands_in || may_rotate;
}

void attach_to_watcher(Recording& recording) {
  if (!recording.link.exists()) return;
  recording.link.attach(recording.storage.descriptor(), recording.output.checked_descriptor(),
                        recording.ring.recording());
  if (recording.link.is_attached()) {
    recording.header().tending.watcher_due.replace(0, ring::monotonic_now());
  }
}

bool call_watcher(Recording& recording) {
  ring::Header& header = recording.header();
  if (recording.drain_thread.running.get()) {
    header.tending.asleep.store(0);
    ring::wake(header.tending.asleep);
    return true;
  }
  if (recording.link.is_attached()) {
    recording.link.send({.kind = watcher::Request::Kind::wake,
                         .recording = recording.ring.recording(),
                         .place = header.watcher_place.get()});
  }
  const bool on_time = drain::is_watched(recording.ring, ring::monotonic_now());
  // One that cannot be called may be alive all the same, and still make its rounds.
  if (recording.link.is_dead() || (recording.link.is_lost() && !on_time)) {
    relieve_watcher(recording);
    return false;
  }
  return on_time;
}

void wake_watcher(Recording& recording) {
  // Pairs with the watcher's store before its last look at the backlog.
  ring::Shared<std::uint32_t>& asleep = recording.header().tending.asleep;
  if (asleep.load() == 0) return;
  const ring::Shield shield;
  if (asleep.exchange(0) != 0) call_watcher(recording);
}

bool take_over_tending(Recording& recording, std::int64_t patience) {
  ring::Shared<ring::Tender>& tender = recording.header().tending.tender;
  const auto take = [&] { return tender.replace(ring::Tender::nobody, ring::Tender::host); };
  if (ring::wait_until(take, ring::millisecond)) return true;
  call_watcher(recording);
  if (ring::wait_until(take, patience)) return true;
  tender.store(ring::Tender::host);
  return false;
}

}  // namespace telltale::recorder

#include "guest/recorder/drain/snapshots.hpp"

#include <cerrno>

#include "guest/drain/tending.hpp"
#include "guest/recorder/drain/upkeep.hpp"
#include "guest/recorder/first_recorder.hpp"
#include "guest/recorder/settings.hpp"

namespace telltale::recorder {

void request_snapshot(Recording& recording) {
  ring::Shared<std::int64_t>& last_trigger = recording.upkeep.last_trigger;
  const std::int64_t now = ring::monotonic_now();
  const std::int64_t last = last_trigger.get();
  if ((last != 0 && now - last < trigger_interval()) || !last_trigger.replace(last, now)) return;

  const ring::Shield shield;
  recording.clock().note_alive();  // So that open spans show as open until now.
  recording.header().tending.snapshot_wanted.store(1);
  if (call_watcher(recording)) return;
  const drain::TenderLock lock(recording.ring, ring::Tender::host);
  const DrainTurn turn(recording);
  if (lock.held() && turn.ok()) drain::take_wanted_snapshot(turn.drainer());
}

}  // namespace telltale::recorder

int telltale_snapshot(const char* path) {
  TELLTALE_DEFER(snapshot, path);
  namespace ring = telltale::ring;
  const ring::Shield shield;
  const telltale::recorder::Recording* const recording = telltale::recorder::intended_recording();
  const auto view = recording != nullptr ? ring::View::of(recording->ring.memory()) : std::nullopt;
  if (!view) return ENOENT;
  recording->clock().note_alive();
  if (path != nullptr) return ring::write_snapshot(*view, path);
  return ring::write_snapshot(
      *view,
      telltale::drain::next_snapshot_path(recording->ring, recording->output.path.view()).c_str());
}

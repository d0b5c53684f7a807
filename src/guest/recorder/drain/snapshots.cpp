#include "guest/recorder/drain/snapshots.hpp"

#include <unistd.h>

#include <cerrno>

#include "guest/recorder/drain/drain_thread.hpp"
#include "guest/recorder/drain/trace_names.hpp"
#include "guest/recorder/emit/meters.hpp"
#include "guest/recorder/settings.hpp"
#include "guest/recorder/warnings.hpp"

namespace telltale::recorder {
namespace {

ring::Path next_snapshot_path(Recording& recording) {
  const ring::Path trace = recording.config.has_callbacks() ? wanted_trace_path(recording.config)
                                                            : recording.output.path;
  for (;;) {
    const ring::Path path =
        numbered_path(trace.view(), "snapshot", recording.upkeep.last_snapshot_number.add(1) + 1);
    if (path.overflowed() || access(path.c_str(), F_OK) != 0) return path;
  }
}

int take_snapshot(Recording& recording, const char* path) {
  const auto view = ring::View::of(recording.ring.memory());
  if (!view) return ENOENT;
  write_meters(true);
  // So that open spans show as open until now.
  recording.ring.header().alive_ticks.raise_to(recording.clock.anchor());
  recording.ring.header().alive_monotonic.raise_to(ring::monotonic_now());
  return ring::write_snapshot(*view, path);
}

}  // namespace

void request_snapshot(Recording& recording) {
  Upkeep& upkeep = recording.upkeep;
  const std::int64_t now = ring::monotonic_now();
  const std::int64_t last = upkeep.last_trigger.get();
  if ((last != 0 && now - last < trigger_interval()) || !upkeep.last_trigger.replace(last, now)) {
    return;
  }
  const ring::Shield shield;
  upkeep.snapshot_wanted.store(true);
  if (recording.drain_thread.running.get()) {
    wake_drain_thread(recording);
  } else {
    take_requested_snapshot(recording);
  }
}

void take_requested_snapshot(Recording& recording) {
  // A snapshot emits the meters, which may be a trigger themselves.
  if (!recording.upkeep.snapshot_wanted.load() || recording.upkeep.in_snapshot.exchange(true))
    return;
  recording.upkeep.snapshot_wanted.store(false);
  const ring::Path path = next_snapshot_path(recording);
  const int error = take_snapshot(recording, path.c_str());
  if (error != 0 && first_time(Trouble::snapshot)) {
    warn(Message::of("cannot write ", path.view(), ": ", ring::error_text(error)));
  }
  recording.upkeep.in_snapshot.store(false);
}

}  // namespace telltale::recorder

int telltale_snapshot(const char* path) {
  namespace recorder = telltale::recorder;
  const telltale::ring::Shield shield;
  recorder::Recording* const recording = recorder::intended_recording();
  if (recording == nullptr) return ENOENT;
  return recorder::take_snapshot(
      *recording, path != nullptr ? path : recorder::next_snapshot_path(*recording).c_str());
}

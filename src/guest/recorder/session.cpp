#include "guest/recorder/session.hpp"

#include <unistd.h>

#include <cerrno>

#include "guest/recorder/catalogue/catalogue.hpp"
#include "guest/recorder/drain/drain.hpp"
#include "guest/recorder/drain/drain_thread.hpp"
#include "guest/recorder/drain/snapshots.hpp"
#include "guest/recorder/drain/upkeep.hpp"
#include "guest/recorder/emit/gates.hpp"
#include "guest/recorder/emit/labels.hpp"
#include "guest/recorder/emit/meters.hpp"
#include "guest/recorder/settings.hpp"

/// Where a debugger finds the recording, in a core file too: see share/telltale-gdb.py.
struct telltale_debug_info {
  const void* ring;
  std::uint64_t ring_size;
  const char* ring_path;
  const char* trace_path;
};
extern "C" {
TELLTALE_PUBLIC __attribute__((used)) telltale_debug_info telltale_debug_v1;
}

namespace telltale::recorder {
namespace {

int write_error_of(const Recording& recording) {
  return static_cast<int>(recording.ring.header().write_error.get());
}

void release_recording(Recording& recording, bool output_settled) {
  recording.storage.remove_file();
  recording.storage.detach();
  for (OutputPart& part : recording.output.parts) {
    if (output_settled && part.users.load() == 0) part.release();
  }
}

void write_rest(Recording& recording, OutputPart& part, bool indexed) {
  const auto view = ring::View::of(recording.ring.memory());
  OutputLease lease(recording, part);
  if (!view || !lease.ok()) return;
  lease.write_catalogue();
  lease.write_essentials();
  ring::Exported exported = ring::export_ring(
      *view, lease,
      {.whole_catalogue = false, .catalogue_from = recording.ring.catalogue().tail()});
  lease.write_catalogue();
  exported.close.ending = static_cast<std::uint64_t>(format::Ending::closed);
  exported.close.write_error = recording.ring.header().write_error.get();
  lease.write_close(exported.close, indexed);
  const telltale_output& output = recording.config.output;
  if (output.write != nullptr && output.close != nullptr) output.close(output.context);
}

}  // namespace

Failure begin_recording(const telltale_options& options, const Recording* parent) {
  const ring::Shield shield;
  Recording* const recording = Recording::create(options, parent);
  if (recording == nullptr) {
    const int error = errno;
    return {error, Message::of(error == E2BIG ? "TELLTALE_KINDS: " : "", ring::error_text(error))};
  }
  if (parent == nullptr) read_setting_variables();
  // One that was due all along must take other threads' events at once, and holds them in the ring
  // until the output is open. One that the host starts takes none until then.
  recording->takes_events.store(host.intent.load() != Intent::nothing);
  if (!host.recording.replace(nullptr, recording)) {
    recording->discard();
    return {};
  }
  forget_troubles();
  copy_catalogue(*recording, recording->catalogue_copied);
  recording->ring.header().refused.add(take_early_refusals());
  carry_labels_in(*recording);
  host.intent.store(Intent::nothing);
  if (recording->storage.path().empty()) {
    store_warning(Message::of("its ring could not be a file (",
                              ring::error_text(recording->storage.error()),
                              "), so a crash would have lost its last events"));
  }

  if (const int error = open_output(*recording)) {
    withdraw_recording(*recording);
    release_recording(*recording, true);
    return {error, Message::of("cannot create ", recording->output.path.view(), ": ",
                               ring::error_text(error))};
  }
  if (OutputLease lease(*recording); lease.ok() && !recording->config.ring_mode) {
    ring::write_live_labels(lease.blocks(), recording->ring);
  }
  recording->takes_events.store(true);
  recording->storage.share_gates(type_table().gate_memory());
  refresh_gates();
  telltale_debug_v1 = {recording->ring.memory().data(), recording->ring.memory().size(),
                       recording->storage.path().c_str(), recording->output.path.c_str()};
  return {};
}

void withdraw_recording(Recording& recording) {
  ring::KindRules::List rules;
  recording.ring.header().rules.read(rules);
  host.idle_rules.apply(rules.view());
  host.recording.store(nullptr);
  telltale_debug_v1 = {};
  ring::replace_with_private(type_table().gate_memory());
  refresh_gates();
}

int flush_recording(Recording& recording) {
  const ring::Shield shield;
  write_meters(false);
  const bool flushed = flush_chunks(recording);
  if (!recording.upkeep.in_progress.exchange(true)) {
    check_clock(recording, true);
    recording.upkeep.in_progress.store(false);
  }
  OutputLease lease(recording);
  if (!lease.ok()) return EBUSY;
  if (!flushed || !lease.write_catalogue() ||
      !lease.write_sync_points(ring::monotonic_now() - ring::millisecond)) {
    return write_error_of(recording) != 0 ? write_error_of(recording) : EIO;
  }
  const telltale_output& output = recording.config.output;
  if (output.write != nullptr) {
    if (output.flush != nullptr) output.flush(output.context);
    return 0;
  }
  ring::TraceFile& file = lease.part().file;
  return !file.is_regular() || fdatasync(file.file().descriptor()) == 0 ? 0 : errno;
}

int end_recording(Recording& recording) {
  // Other threads may be stopped for good, so each wait here has an end. Going on without them
  // costs only the index: their chunks are simply written again.
  const auto take_upkeep = [&] { return !recording.upkeep.in_progress.exchange(true); };
  bool has_upkeep = ring::wait_until(take_upkeep, ring::second);
  // No rotation can follow now, and only the drain thread may still know where the last file is.
  reach_output(recording);
  stop_drain_thread(recording);
  const ring::Shield shield;
  write_meters(true);
  take_requested_snapshot(recording);
  has_upkeep = has_upkeep || take_upkeep();
  if (has_upkeep) check_clock(recording, true);
  withdraw_recording(recording);

  OutputPart* const part = recording.output.current.exchange(nullptr);
  if (part != nullptr) {
    ring::wait_until([&] { return part->users.load() == 0; }, ring::second);
    write_rest(recording, *part, has_upkeep);
  }
  warn_of_unmatched(recording.config.kinds.view());
  const int error = write_error_of(recording);
  release_recording(recording, has_upkeep);
  return error;
}

}  // namespace telltale::recorder

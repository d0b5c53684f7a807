#include "guest/recorder/session.hpp"

#include <unistd.h>

#include <cerrno>

#include "guest/drain/drain.hpp"
#include "guest/drain/tending.hpp"
#include "guest/recorder/drain/drain_thread.hpp"
#include "guest/recorder/drain/upkeep.hpp"
#include "guest/recorder/emit/gates.hpp"
#include "guest/recorder/emit/labels.hpp"
#include "guest/recorder/emit/meters.hpp"
#include "guest/recorder/first_recorder.hpp"
#include "guest/recorder/places.hpp"
#include "guest/recorder/settings.hpp"

namespace telltale::recorder {
namespace {

void release_recording(Recording& recording, bool ring_is_needed) {
  if (!ring_is_needed) recording.storage.remove_file();
  recording.header().tending.ended.store(1);
  recording.storage.detach();
  recording.output.release();
  recording.storage.unlock();
}

/// False if the output could not be reached, so that the ring's events are in no file.
bool write_rest(Recording& recording, bool alone) {
  const DrainTurn turn(recording, DrainTurn::Purpose::opening_or_closing);
  if (!turn.ok()) return false;
  drain::Output out(turn.drainer());
  const ring::Header& header = recording.header();
  out.write_catalogue();
  out.write_essentials(header.trace.covers_from.get());
  const std::uint64_t written = recording.ring.catalogue().tail();
  ring::Exported exported =
      ring::export_ring(recording.ring, out, {.whole_catalogue = false, .catalogue_from = written});
  if (!exported.began || (!out.status() && !recording.config.has_callbacks())) return false;
  out.write_catalogue();
  exported.close.ending = static_cast<std::uint64_t>(format::Ending::closed);
  exported.close.write_error = header.write_error.get();
  out.write_close(exported.close, header.trace.last_index.get(),
                  alone ? drain::indexing_for(recording.ring) : ring::Indexing::none);
  return true;
}

void check_as_tender(Recording& recording, const drain::Drainer& drainer) {
  drain::check_clock(drainer, true);
  drain::check_trace_file(drainer);
  drain::check_ring_file(recording.ring, recording.storage.descriptor());
}

int take_unreported_loss(const Recording& recording) {
  return static_cast<int>(recording.header().unreported_loss.exchange(0));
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
  recording->header().refused.add(take_early_refusals());
  carry_labels_in(*recording);
  host.intent.store(Intent::nothing);
  if (recording->storage.path().empty()) {
    store_warning(Message::of("its ring could not be a file (",
                              ring::error_text(recording->storage.error()),
                              "), so a crash would have lost its last events"));
  }

  if (const int error = recording->output.open()) {
    const Failure failure{error, Message::of("cannot create ", recording->output.path.view(), ": ",
                                             ring::error_text(error))};
    withdraw_recording(*recording);
    release_recording(*recording, false);
    let_go();
    give_back_place(*recording);
    return failure;
  }
  if (!recording->config.ring_mode && recording->header().label_levels_used.get() != 0) {
    const DrainTurn turn(*recording);
    if (turn.ok()) drain::Output(turn.drainer()).write_state();
  }
  recording->takes_events.store(true);
  recording->storage.share_gates(type_table().gate_memory());
  refresh_gates();
  carry_meters_in();
  attach_to_watcher(*recording);
  telltale_own_debug_info = {recording->ring.memory().data(), recording->ring.memory().size(),
                             recording->storage.path().c_str(), recording->output.path.c_str()};
  return {};
}

void start_watcher(Recording& recording) {
  const Config& config = recording.config;
  if (!config.wants_watcher || recording.link.exists()) return;
  if (config.has_callbacks()) return start_drain_thread(recording);
  if (recording.storage.path().empty()) return;
  const ring::Shield shield;
  recording.link.start_helper(config, recording.ring.recording(), recording.output.path);
  attach_to_watcher(recording);
}

void withdraw_recording(Recording& recording) {
  ring::KindRules::List rules;
  recording.header().rules.read(rules);
  host.idle_rules.apply(rules.view());
  host.recording.store(nullptr);
  telltale_own_debug_info = {};
  ring::replace_with_private(type_table().gate_memory());
  refresh_gates();
}

int flush_recording(Recording& recording) {
  const ring::Shield shield;
  write_meters(false);
  const DrainTurn turn(recording);
  if (!turn.ok()) return EBUSY;
  const auto check = [&] {
    const drain::TenderLock lock(recording.ring, ring::Tender::host);
    if (lock.held()) check_as_tender(recording, turn.drainer());
    return lock.held();
  };
  ring::wait_until(check, 20 * ring::millisecond);

  drain::Output out(turn.drainer());
  const bool written = drain::flush_chunks(out) && out.write_catalogue() &&
                       out.write_sync_points(ring::monotonic_now() - ring::millisecond);
  if (const int loss = take_unreported_loss(recording)) return loss;
  if (!written) return EIO;
  const telltale_output& output = recording.config.output;
  if (output.write != nullptr) {
    if (output.flush != nullptr) output.flush(output.context);
    return 0;
  }
  if (!out.status() || !out.status()->is_regular) return 0;
  if (out.status()->is_deleted) return ENOENT;
  return fdatasync(out.file().descriptor()) == 0 ? 0 : errno;
}

int end_recording(Recording& recording) {
  // Other threads, and the watcher, may be stopped for good, so each wait here has an end. Going on
  // without them costs only the index: their chunks are simply written again.
  stop_drain_thread(recording);
  const ring::Shield shield;
  write_meters(true);
  const bool is_tender = take_over_tending(recording, ring::second);
  if (const DrainTurn turn(recording); turn.ok()) {
    drain::take_wanted_snapshot(turn.drainer());
    if (is_tender) check_as_tender(recording, turn.drainer());
  }
  withdraw_recording(recording);

  const bool alone = recording.output.shut(ring::second) && is_tender;
  const bool written = write_rest(recording, alone);
  if (!written) {
    print_warning(Message::of("cannot finish ", recording.output.path.view(),
                              recording.storage.path().empty()
                                  ? "; its last events are lost"
                                  : "; its last events stay in its ring: see 'telltale recover'"));
  }
  warn_of_unmatched(recording.config.kinds.view());
  int error = static_cast<int>(recording.header().write_error.get());
  if (error == 0) error = written ? take_unreported_loss(recording) : EIO;
  release_recording(recording, !written);
  // Only now, when a thread that is still in its turn begins no further write.
  const telltale_output& output = recording.config.output;
  if (output.write != nullptr && output.close != nullptr) output.close(output.context);
  recording.link.close(host.has_forked.get());
  let_go();
  give_back_place(recording);
  return error;
}

}  // namespace telltale::recorder

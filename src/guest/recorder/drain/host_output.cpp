#include "guest/recorder/drain/host_output.hpp"

#include <cerrno>

#include "guest/drain/output.hpp"
#include "guest/recorder/recording.hpp"
#include "guest/recorder/warnings.hpp"

namespace telltale::recorder {

int HostOutput::claim(ring::NewFile& made, std::uint64_t& parts_made) {
  const Config& config = recording_.config;
  Link& link = recording_.link;
  const watcher::Request request{.kind = watcher::Request::Kind::make_trace};
  const bool asks_first = link.needs_deputy(path);
  if (asks_first && link.ask_for_file(request, made, parts_made) == 0) return 0;

  made.path = path;
  const int error =
      drain::claim_trace(made,
                         {recording_.pid, config.forked && !config.name.has_pid(),
                          link.is_to_record() ? drain::Earlier::left : drain::Earlier::moved_aside,
                          config.rotation.keep},
                         parts_made);
  if (error == 0 || asks_first || !link.exists()) return error;
  return link.ask_for_file(request, made, parts_made) == 0 ? 0 : error;
}

int HostOutput::open() {
  // First, so that no trace is claimed that could never be written.
  const DrainTurn turn(recording_, DrainTurn::Purpose::opening_or_closing);
  if (!turn.ok()) return ENOMEM;
  ring::TraceState& state = recording_.header().trace;
  callbacks_.output = recording_.config.output;
  ring::NewFile made;
  if (!recording_.config.has_callbacks()) {
    std::uint64_t parts_made = 0;
    if (const int error = claim(made, parts_made)) return error;
    path = made.path;
    trace_.keep(made.file.get());
    hold_lock(made.locked.get());
    state.path.set(path.view());
    state.parts_made.set(parts_made);
  }
  drain::Output out(turn.drainer(), made.file.get());
  // Before the first write, so that a crash leaves a ring that knows its trace.
  out.publish_file(recording_.ring.process().value_or(format::ProcessEntry{}).covers_from);
  followed_generation_.set(state.generation.load());
  // A failed write does not end the recording: the disk may yet be cleared.
  out.write_opening(0);
  if (recording_.storage.path().empty()) out.write_essentials(0);  // With the warning of that.
  state.opening_size.set(out.bytes_written());
  if (out.status() && out.status()->is_regular && out.file().error() == 0) {
    state.least_size.reset(state.generation.load(), out.bytes_written());
  }
  is_open_.store(true);
  return 0;
}

bool HostOutput::shut(std::int64_t patience) {
  // A turn counts itself and then looks at this. All four steps are sequentially consistent, so
  // either it sees the output shut or this sees it.
  is_open_.store(false);
  return ring::wait_until([&] { return turns_.load() == 0; }, patience);
}

void HostOutput::release() {
  // A thread that is stopped in its turn will still write to the descriptor.
  if (turns_.load() == 0) trace_.close();
  hold_lock(-1);
}

void HostOutput::hold_lock(int locked) {
  std::uint8_t* const page = locked >= 0 ? ring::hold_open(locked).data() : nullptr;
  if (std::uint8_t* const earlier = lock_holder_.exchange(page)) ring::unmap({earlier, 1});
}

bool HostOutput::is_behind() const {
  return is_open_.get() && recording_.header().trace.generation.get() != followed_generation_.get();
}

ring::Descriptor HostOutput::reopen(ring::FileIdentity wanted) {
  followed_generation_.set(recording_.header().trace.generation.load());
  ring::Descriptor file = ring::open_known(path.c_str(), wanted, ring::trace_flags);
  const int error = errno;
  if (!file.ok()) {
    watcher::Reply reply;
    watcher::Descriptors given;
    recording_.link.ask({.kind = watcher::Request::Kind::give_trace,
                         .recording = recording_.ring.recording(),
                         .place = recording_.header().watcher_place.get()},
                        reply, given, ring::second);
    file = std::move(given[0]);
  }
  if (file.ok()) keep(file.get());
  errno = error;
  return file;
}

void HostOutput::keep(int file) {
  if (const auto identity = ring::identity_of(file); identity && *identity != trace_.identity()) {
    const ring::Descriptor locked = ring::open_known(path.c_str(), *identity, O_RDWR);
    if (ring::take_lock(locked.get(), ring::trace_lock) == ring::Lock::free)
      hold_lock(locked.get());
  }
  trace_.keep(file);
}

DrainTurn::DrainTurn(Recording& recording, Purpose purpose)
    : recording_(recording), was_in_output_(std::exchange(this_thread.in_output, true)) {
  HostOutput& output = recording.output;
  output.turns_.add(1);
  const bool allowed = purpose != Purpose::usual || (!was_in_output_ && output.is_open_.load());
  if (!scratch_.ok() && first_time(Trouble::memory)) {
    print_warning(Message::of("no memory to write ", output.path.view(), " with; the events that ",
                              "find no room are counted as lost"));
  }
  if (!allowed || !scratch_.ok()) return;
  drainer_.emplace(
      drain::Drainer{.ring = recording.ring,
                     .trace_path = output.path,
                     .access = output,
                     .workspace = scratch_.workspace(),
                     .layouts = scratch_.layouts(),
                     .is_host = true,
                     .callbacks = recording.config.has_callbacks() ? &output.callbacks_ : nullptr});
}

DrainTurn::~DrainTurn() {
  if (ok()) print_notices(recording_);
  recording_.output.turns_.subtract(1);
  this_thread.in_output = was_in_output_;
}

}  // namespace telltale::recorder

// When recordings begin and end: the environment, start and stop, exit, unloading and fork.

#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <ctime>

#include "guest/recorder/drain/drain_thread.hpp"
#include "guest/recorder/emit/gates.hpp"
#include "guest/recorder/emit/meters.hpp"
#include "guest/recorder/pool/streams.hpp"
#include "guest/recorder/session.hpp"
#include "guest/ring/folder.hpp"

// The linker's name for the start of the module that this code is in.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

namespace telltale::recorder {

HostState host;

namespace {

/// Orders start, stop, flush and exit. No guest function takes it.
pthread_mutex_t control = PTHREAD_MUTEX_INITIALIZER;
std::uint64_t starts;  // Guarded by `control`, as is `prepared`.
bool prepared;
/// TELLTALE_FILE began the recording, so it lasts until exit whatever the host starts and stops.
ring::Shared<bool> started_by_environment;
const Recording* parent_recording;  // Written only by a forked child's one thread.

class ControlLock {
 public:
  /// At exit the holder may be a stopped thread, or this one, under a signal handler.
  explicit ControlLock(bool patient = true) : errno_(errno) {
    timespec deadline{};
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += 5;
    held_ = (patient ? pthread_mutex_lock(&control)
                     : pthread_mutex_timedlock(&control, &deadline)) == 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
  }
  ControlLock(const ControlLock&) = delete;
  ControlLock& operator=(const ControlLock&) = delete;
  ~ControlLock() {
    if (held_) pthread_mutex_unlock(&control);
    pthread_setcancelstate(cancel_state_, nullptr);
    errno = errno_;
  }
  [[nodiscard]] bool held() const { return held_; }

 private:
  int errno_;
  int cancel_state_ = 0;
  bool held_;
};

void give_up_intent() {
  host.intent.store(Intent::nothing);
  refresh_gates();
}

void before_fork() {
  this_thread.forking_from = getpid();
  set_thread_cursor(nullptr);  // So that every emit asks which process it is in.
}

void after_fork_in_parent() { this_thread.forking_from = 0; }

/// What a recording needs that a guest cannot do. With `control` held.
void prepare_process() {
  remember_standard_error();
  if (std::exchange(prepared, true)) return;
  watch_thread_exits();
  pthread_atfork(before_fork, after_fork_in_parent, leave_parent);
}

void fold_earlier_rings(const char* chosen_folder) {
  constexpr std::int64_t budget = 50 * ring::millisecond;
  const ring::Path usual = ring::default_folder();
  const bool chosen = chosen_folder != nullptr && *chosen_folder != '\0';
  ring::fold_dead_rings(chosen ? chosen_folder : usual.c_str(), budget);
}

void end_at_exit(int /*status*/, void* /*argument*/) {
  Recording* recording = current_recording();
  // A child of vfork or a bare clone runs no fork handlers, and this recording is not its own.
  if (recording != nullptr && recording->pid != getpid()) return;
  const ControlLock lock(false);
  give_up_intent();
  recording = current_recording();
  if (recording != nullptr && lock.held()) end_recording(*recording);
}

/// False for the program itself and for a library that was linked with -z nodelete.
bool can_be_unloaded() {
  const auto* const base = reinterpret_cast<const char*>(&__ehdr_start);
  if (reinterpret_cast<std::uintptr_t>(base + __ehdr_start.e_phoff) == getauxval(AT_PHDR)) {
    return false;
  }
  const auto* const segments = reinterpret_cast<const ElfW(Phdr)*>(base + __ehdr_start.e_phoff);
  for (const ElfW(Phdr) & segment : std::span(segments, __ehdr_start.e_phnum)) {
    if (segment.p_type != PT_DYNAMIC || __ehdr_start.e_type != ET_DYN) continue;
    for (const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(base + segment.p_vaddr);
         entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == DT_FLAGS_1 && (entry->d_un.d_val & DF_1_NODELETE) != 0) return false;
    }
  }
  return true;
}

__attribute__((constructor(101))) void on_load() {
  const ControlLock lock;
  if (ring::environment("TELLTALE_FILE") != nullptr) {
    prepare_process();
    fold_earlier_rings(nullptr);
  }
  if (Recording* const recording = intended_recording()) start_drain_thread(*recording);
}

__attribute__((destructor(101))) void on_unload() {
  // A handler that is registered now runs after every library's destructors, which may still emit.
  if (!can_be_unloaded() && on_exit(end_at_exit, nullptr) == 0) return;
  end_at_exit(0, nullptr);
  stop_watching_thread_exits();
}

}  // namespace

void leave_parent() {
  const ring::Shield shield;
  if (this_thread.forking_from == 0 || this_thread.forking_from == getpid()) return;
  this_thread.forking_from = 0;
  control = PTHREAD_MUTEX_INITIALIZER;
  clear_meters();

  Recording* const recording = host.recording.load();
  if (recording == nullptr) return;
  // The host's callbacks lead to the parent's output, so a child has nowhere of its own to write.
  if (!recording->config.has_callbacks()) {
    parent_recording = recording;
    host.intent.store(Intent::continue_parent);
  } else {
    starts = 0;
  }
  withdraw_recording(*recording);
  recording->storage.detach();
  for (OutputPart& part : recording->output.parts) part.release();
}

Recording* intended_recording() {
  Recording* const recording = current_recording();
  const Intent intent = host.intent.load();
  if (recording != nullptr) return recording;
  if (intent == Intent::nothing) return host.recording.load();
  // Setting up may itself emit, through a host that wraps mmap. And the dynamic linker allocates
  // before there is an environment to read.
  if (this_thread.starting || (intent == Intent::read_environment && environ == nullptr)) {
    return nullptr;
  }

  const ring::Shield shield;
  this_thread.starting = true;
  const bool forked = intent == Intent::continue_parent;
  if (forked || ring::environment("TELLTALE_FILE") != nullptr) {
    const Failure failure = begin_recording({}, forked ? parent_recording : nullptr);
    if (failure.error != 0) print_warning(Message::of("not recording: ", failure.what.view()));
    if (failure.error == 0 && !forked) started_by_environment.store(true);
  }
  if (host.recording.load() == nullptr) give_up_intent();
  this_thread.starting = false;
  return host.recording.load();
}

}  // namespace telltale::recorder

namespace recorder = telltale::recorder;

int telltale_start(const telltale_options* options) {
  const telltale_options chosen = options != nullptr ? *options : telltale_options{};
  const recorder::ControlLock lock;
  recorder::prepare_process();
  // A forked child that has not emitted yet may say where its own trace goes.
  const bool redirects = chosen.file != nullptr || chosen.output.write != nullptr;
  if (redirects && recorder::host.intent.load() == recorder::Intent::continue_parent) {
    recorder::give_up_intent();
    recorder::starts = 0;
    recorder::started_by_environment.store(false);
  }
  if (recorder::intended_recording() == nullptr) {
    recorder::fold_earlier_rings(chosen.ring_dir);
    if (const int error = recorder::begin_recording(chosen, nullptr).error) return error;
  }
  ++recorder::starts;
  if (auto* const recording = recorder::current_recording()) start_drain_thread(*recording);
  return 0;
}

int telltale_stop(void) {
  const recorder::ControlLock lock;
  if (recorder::starts == 0) return EINVAL;
  if (--recorder::starts != 0 || recorder::started_by_environment.load()) return 0;
  recorder::give_up_intent();
  recorder::Recording* const recording = recorder::current_recording();
  return recording != nullptr ? recorder::end_recording(*recording) : 0;
}

bool telltale_recording(void) {
  return recorder::host.intent.load() == recorder::Intent::continue_parent ||
         recorder::intended_recording() != nullptr;
}

int telltale_flush(void) {
  const recorder::ControlLock lock;
  recorder::Recording* const recording = recorder::current_recording();
  if (recording == nullptr) return 0;
  if (recording->config.ring_mode) return ENOTSUP;
  return recorder::flush_recording(*recording);
}

// When recordings begin and end: the environment, start and stop, exit, unloading and fork.

#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <ctime>

#include "guest/recorder/emit/gates.hpp"
#include "guest/recorder/emit/meters.hpp"
#include "guest/recorder/first_recorder.hpp"
#include "guest/recorder/pool/streams.hpp"
#include "guest/recorder/session.hpp"
#include "guest/ring/fold.hpp"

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

// These are written only by a forked child's one thread, and by whoever begins its recording.
const Recording* parent_recording;
/// Where a child that cannot record says so, if it has no watcher to tell.
ring::Shared<ring::Header*> parents_header;
/// A byte that is 1, in a page that the kernel wipes in a child. Its pid may be its parent's: 1.
ring::Shared<std::uint8_t*> fork_witness;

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
  host.has_forked.set(true);
  this_thread.forking_from = getpid();
  set_thread_cursor(nullptr);  // So that every emit asks which process it is in.
}

void after_fork_in_parent() { this_thread.forking_from = 0; }

void unmap_header(ring::Header* header) {
  if (header != nullptr)
    ring::unmap({reinterpret_cast<std::uint8_t*>(header), ring::part_alignment});
}

void keep_parents_header(const Recording& parent) {
  unmap_header(parents_header.exchange(nullptr));
  // With no old size this maps the same pages of the file again, and needs no descriptor.
  const long copy =
      syscall(SYS_mremap, &parent.header(), 0L, ring::part_alignment, long{MREMAP_MAYMOVE});
  if (copy != -1) parents_header.store(std::bit_cast<ring::Header*>(copy));
}

void after_fork_in_child() {
  const ring::Shield shield;
  if (std::exchange(this_thread.forking_from, 0) == 0) return;
  if (std::uint8_t* const witness = fork_witness.get()) *witness = 1;
  control = PTHREAD_MUTEX_INITIALIZER;
  this_thread.held = nullptr;
  this_thread.hold = nullptr;
  clear_meters();

  Recording* const recording = host.recording.load();
  if (recording == nullptr) return;
  // The host's callbacks lead to the parent's output, so a child has nowhere of its own to write.
  if (!recording->config.has_callbacks()) {
    parent_recording = recording;
    keep_parents_header(*recording);
    host.intent.store(Intent::continue_parent);
  } else {
    starts = 0;
  }
  withdraw_recording(*recording);
  recording->storage.detach();
  recording->output.leave_to_parent();
}

/// A trace that lacks a process must say so.
void report_unreached(const Recording* parent, ring::Header* parents, int error) {
  watcher::Request request{.kind = watcher::Request::Kind::unreached, .error = error};
  prctl(PR_GET_NAME, request.name.data());
  Link link;
  if (parent != nullptr) {
    link.inherit(parent->link);
  } else if (const char* const file = ring::environment("TELLTALE_FILE")) {
    link.find_record(file);
  }
  const bool told = link.send(request) == 0;
  // A watcher that has not answered may never read this either.
  const bool may_be_stopped =
      parents != nullptr && parents->tending.watcher_due.get() < ring::monotonic_now();
  if (parents != nullptr && (!told || may_be_stopped)) {
    ring::note_unreached(*parents, getpid(), request.name.data(), error);
  }
}

/// What a recording needs that a guest cannot do. With `control` held.
void prepare_process() {
  remember_standard_error();
  if (std::exchange(prepared, true)) return;
  watch_thread_exits();
  if (const format::Buffer page = ring::map_private(1); !page.empty()) {
    ring::advise(page, MADV_WIPEONFORK);
    page[0] = 1;
    fork_witness.set(page.data());
  }
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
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
  share_own_cursor(true);
  if (is_bystander()) return;
  const ControlLock lock;
  if (const char* const file = ring::environment("TELLTALE_FILE")) {
    prepare_process();
    Link link;
    link.find_record(file);
    if (!link.exists()) fold_earlier_rings(nullptr);
  }
  if (Recording* const recording = intended_recording()) start_watcher(*recording);
}

__attribute__((destructor(101))) void on_unload() {
  if (is_bystander()) {
    if (can_be_unloaded()) share_own_cursor(false);
    return;
  }
  // A handler that is registered now runs after every library's destructors, which may still emit.
  if (!can_be_unloaded() && on_exit(end_at_exit, nullptr) == 0) return;
  end_at_exit(0, nullptr);
  stop_watching_thread_exits();
}

}  // namespace

void leave_parent() {
  const std::uint8_t* const witness = fork_witness.get();
  if (this_thread.forking_from != getpid() || (witness != nullptr && *witness == 0)) {
    after_fork_in_child();
  }
}

Recording* intended_recording() {
  Recording* const recording = current_recording();
  const Intent intent = host.intent.load();
  if (recording != nullptr) return recording;
  // Setting up may itself emit, through a host that wraps the C library's calls.
  if (intent == Intent::nothing || this_thread.starting) return current_recording();

  const ring::Shield shield;
  this_thread.starting = true;
  const bool forked = intent == Intent::continue_parent;
  if (forked || ring::environment("TELLTALE_FILE") != nullptr) {
    const Failure failure = begin_recording({}, forked ? parent_recording : nullptr);
    ring::Header* const parents = parents_header.exchange(nullptr);
    if (failure.error != 0) {
      print_warning(Message::of("not recording: ", failure.what.view()));
      report_unreached(forked ? parent_recording : nullptr, parents, failure.error);
    } else if (!forked) {
      started_by_environment.store(true);
    }
    unmap_header(parents);
  }
  if (host.recording.load() == nullptr) give_up_intent();
  this_thread.starting = false;
  return current_recording();
}

}  // namespace telltale::recorder

namespace recorder = telltale::recorder;

int telltale_start(const telltale_options* options) {
  TELLTALE_DEFER(start, options);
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
  if (auto* const recording = recorder::current_recording()) start_watcher(*recording);
  return 0;
}

int telltale_stop(void) {
  TELLTALE_DEFER(stop);
  const recorder::ControlLock lock;
  if (recorder::starts == 0) return EINVAL;
  if (--recorder::starts != 0 || recorder::started_by_environment.load()) return 0;
  recorder::give_up_intent();
  recorder::Recording* const recording = recorder::current_recording();
  return recording != nullptr ? recorder::end_recording(*recording) : 0;
}

bool telltale_recording(void) {
  TELLTALE_DEFER(recording);
  return recorder::host.intent.load() == recorder::Intent::continue_parent ||
         recorder::intended_recording() != nullptr;
}

bool telltale_take_heap_request(void) {
  TELLTALE_DEFER(take_heap_request);
  const recorder::Recording* const recording = recorder::current_recording();
  if (recording == nullptr) return false;
  auto& wanted = recording->header().heap_snapshot_wanted;
  return wanted.get() != 0 && wanted.exchange(0) != 0;
}

int telltale_flush(void) {
  TELLTALE_DEFER(flush);
  const recorder::ControlLock lock;
  recorder::Recording* const recording = recorder::current_recording();
  if (recording == nullptr) return 0;
  if (recording->config.ring_mode) return ENOTSUP;
  return recorder::flush_recording(*recording);
}

#include "recorder/drain_thread.hpp"

#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>

#include "recorder/drain.hpp"
#include "recorder/upkeep.hpp"

namespace telltale::recorder {
namespace {

/// A process whose main thread has called pthread_exit ends when its last thread does. This thread
/// must not be the one that keeps it alive. Nothing is opened, as the host may be reusing numbers.
bool is_last_thread() {
  // The link is gone once the main thread has exited.
  char first = 0;
  if (readlink("/proc/self/exe", &first, 1) >= 0 || errno != ENOENT) return false;
  // A folder's two links, the exited main thread, and this one.
  struct stat threads = {};
  return stat("/proc/self/task", &threads) == 0 && threads.st_nlink == 4;
}

void sleep_until_needed(Recording& recording) {
  DrainThread& thread = recording.drain_thread;
  // Pairs with the exchange in wake_drain_thread: work that is added later sees the thread asleep.
  thread.asleep.store(1);
  const std::int64_t until_tick = recording.upkeep.next_tick.get() - ring::monotonic_now();
  if (!thread.stopping.load() && !recording.upkeep.snapshot_wanted.load() &&
      recording.pool.backlog.load() < wake_backlog(recording)) {
    ring::wait_on(thread.asleep, 1, std::max(until_tick, ring::millisecond));
  }
  thread.asleep.store(0);
}

void* run_drain_thread(void* argument) {
  Recording& recording = *static_cast<Recording*>(argument);
  prctl(PR_SET_NAME, "telltale");
  const ring::Mapping batch(drain_batch_size);
  std::int64_t next_look = ring::monotonic_now() + ring::second;
  while (!recording.drain_thread.stopping.load()) {
    drain_backlog(recording, batch.memory());
    do_upkeep(recording);
    if (ring::monotonic_now() > next_look) {
      if (is_last_thread()) break;
      next_look = ring::monotonic_now() + ring::second;
    }
    sleep_until_needed(recording);
  }
  return nullptr;
}

}  // namespace

void start_drain_thread(Recording& recording) {
  DrainThread& thread = recording.drain_thread;
  if (thread.running.get()) return;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  // The host's signals are for the host's threads. Its output callbacks may need its barriers.
  if (recording.config.has_callbacks()) {
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
  }
  pthread_attr_setsigmask_np(&attributes, &all);
  thread.running.store(true);
  if (pthread_create(&thread.handle, &attributes, run_drain_thread, &recording) != 0) {
    thread.running.store(false);
  }
  pthread_attr_destroy(&attributes);
}

void stop_drain_thread(Recording& recording) {
  DrainThread& thread = recording.drain_thread;
  if (!thread.running.get() || thread.stopping.exchange(true)) return;
  if (pthread_equal(thread.handle, pthread_self()) != 0) return;
  wake_drain_thread(recording);
  timespec deadline{};
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += 2;
  if (pthread_timedjoin_np(thread.handle, nullptr, &deadline) != 0) pthread_detach(thread.handle);
}

void wake_drain_thread(Recording& recording) {
  ring::Shared<std::uint32_t>& asleep = recording.drain_thread.asleep;
  if (asleep.load() != 0 && asleep.exchange(0) != 0) ring::wake(asleep);
}

}  // namespace telltale::recorder

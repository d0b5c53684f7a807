#include "guest/recorder/drain/drain_thread.hpp"

#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>

#include "guest/recorder/drain/drain.hpp"
#include "guest/recorder/drain/upkeep.hpp"

namespace telltale::recorder {
namespace {

/// A process whose main thread has called pthread_exit ends when its last thread does. Ours
/// must not keep it alive. Nothing is opened, as the host may be reusing numbers.
bool hosts_threads_have_ended() {
  // The link is gone once the main thread has exited.
  char first = 0;
  if (readlink("/proc/self/exe", &first, 1) >= 0 || errno != ENOENT) return false;
  // A folder's two links, the exited main thread, and our two.
  struct stat threads = {};
  return stat("/proc/self/task", &threads) == 0 && threads.st_nlink == 5;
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

/// Takes the recording's files along, since the host may lose the right to open them again.
void leave_hosts_table(Recording& recording) {
  const OutputLease lease(recording);
  ring::GuardedFile& ring_file = recording.storage.file();
  ring::GuardedFile* const trace = lease.ok() ? &lease.part().file.file() : nullptr;
  const int ring_number = ring_file.hosts_number();
  const int trace_number = trace != nullptr ? trace->hosts_number() : -1;
  std::array kept{ring_number, trace_number};
  if (!ring::take_own_table(kept)) return;
  this_thread.relay = &recording.drain_thread.warnings;
  ring_file.inherit(ring_number);
  if (trace != nullptr) trace->inherit(trace_number);
}

void* run_drain_thread(void* argument) {
  Recording& recording = *static_cast<Recording*>(argument);
  DrainThread& thread = recording.drain_thread;
  prctl(PR_SET_NAME, "telltale");
  // The host's callbacks need the host's descriptors.
  if (!recording.config.has_callbacks()) leave_hosts_table(recording);
  thread.has_begun.store(1);  // Pairs with the load in await_beginning.
  ring::wake(thread.has_begun);

  const ring::Mapping batch(drain_batch_size);
  while (!thread.stopping.load()) {
    drain_backlog(recording, batch.memory());
    do_upkeep(recording);
    sleep_until_needed(recording);
  }
  ring::close_own_table();
  return nullptr;
}

/// False if someone else has asked already.
bool ask_to_stop(Recording& recording) {
  if (recording.drain_thread.stopping.exchange(true)) return false;
  wake_drain_thread(recording);
  recording.drain_thread.warnings.rouse();
  return true;
}

void* run_companion(void* argument) {
  Recording& recording = *static_cast<Recording*>(argument);
  DrainThread& thread = recording.drain_thread;
  prctl(PR_SET_NAME, "telltale-stderr");
  for (;;) {
    const std::uint32_t rousings = thread.warnings.rousings();
    thread.warnings.print_waiting();
    if (thread.stopping.load()) break;
    thread.warnings.wait(rousings, ring::second);
    if (!thread.stopping.load() && hosts_threads_have_ended()) {
      reach_output(recording);
      ask_to_stop(recording);
    }
  }
  pthread_join(thread.handle, nullptr);
  thread.warnings.print_waiting();
  return nullptr;
}

bool create_thread(pthread_t& handle, void* (*run)(void*), Recording& recording) {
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
  const bool created = pthread_create(&handle, &attributes, run, &recording) == 0;
  pthread_attr_destroy(&attributes);
  return created;
}

/// Until then the thread may hold copies of the host's descriptors, and lack ours.
void await_beginning(const DrainThread& thread) {
  const std::int64_t deadline = ring::monotonic_now() + ring::second;
  while (thread.has_begun.load() == 0 && ring::monotonic_now() < deadline) {
    ring::wait_on(thread.has_begun, 0, ring::second / 10);
  }
}

}  // namespace

void start_drain_thread(Recording& recording) {
  DrainThread& thread = recording.drain_thread;
  if (thread.running.get() || thread.stopping.get()) return;
  thread.running.store(true);
  if (create_thread(thread.handle, run_drain_thread, recording)) {
    if (create_thread(thread.companion, run_companion, recording)) return await_beginning(thread);
    ask_to_stop(recording);
    pthread_join(thread.handle, nullptr);
  }
  // With `stopping` set no later start tries again: the files know of only one table of our own.
  thread.running.store(false);
}

void stop_drain_thread(Recording& recording) {
  DrainThread& thread = recording.drain_thread;
  if (!thread.running.get() || !ask_to_stop(recording)) return;
  timespec deadline{};
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += 2;
  // One of the host's callbacks may be stopping the recording from the drain thread itself.
  if (pthread_equal(thread.handle, pthread_self()) != 0 ||
      pthread_timedjoin_np(thread.companion, nullptr, &deadline) != 0) {
    pthread_detach(thread.companion);
  }
}

void wake_drain_thread(Recording& recording) {
  ring::Shared<std::uint32_t>& asleep = recording.drain_thread.asleep;
  if (asleep.load() != 0 && asleep.exchange(0) != 0) ring::wake(asleep);
}

}  // namespace telltale::recorder

#include "guest/recorder/drain/drain_thread.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <ctime>

#include "guest/drain/drain.hpp"
#include "guest/drain/tending.hpp"
#include "guest/recorder/drain/upkeep.hpp"
#include "guest/recorder/places.hpp"

namespace telltale::recorder {
namespace {

/// A process whose main thread has called pthread_exit ends when its last thread does, and ours
/// must not keep it alive. If threads remain that have never emitted, they do without it.
bool hosts_threads_have_ended(const Recording& recording) {
  return !ring::thread_lives(recording.pid) && !is_held_by_another(recording);
}

void do_round(Recording& recording) {
  const ring::Shield shield;
  ring::Header& header = recording.header();
  const DrainTurn turn(recording);
  if (!turn.ok()) return;
  const drain::Drainer& drainer = turn.drainer();
  header.tending.watcher_due.set(drainer.now() + ring::second);
  drain::drain_backlog(drainer, {});
  if (const drain::TenderLock lock(recording.ring, ring::Tender::watcher); lock.held()) {
    drain::take_wanted_snapshot(drainer);
    if (drainer.now() >= header.tending.next_tick.get()) drain::tick(drainer);
  }
}

void* run_drain_thread(void* argument) {
  Recording& recording = *static_cast<Recording*>(argument);
  if (current_recording() != &recording) return nullptr;  // Else it now holds it to the end.
  DrainThread& thread = recording.drain_thread;
  ring::Header& header = recording.header();
  prctl(PR_SET_NAME, "telltale");
  std::uint64_t last_activity = 0;
  while (host.recording.load() == &recording && !thread.stopping.load() &&
         !hosts_threads_have_ended(recording)) {
    do_round(recording);
    const std::uint64_t activity = drain::note_activity(recording.ring);
    const bool idle = std::exchange(last_activity, activity) == activity;
    // Pairs with the exchange in wake_watcher: work that is added later sees the thread asleep.
    header.tending.asleep.store(1);
    if (!thread.stopping.load() && header.tending.snapshot_wanted.load() == 0 &&
        header.backlog.load() < std::max<std::int64_t>(drain::wake_backlog(recording.ring), 1)) {
      ring::wait_on(header.tending.asleep, 1, idle ? ring::second : drain::tick_period);
    }
    header.tending.asleep.store(0);
  }
  header.tending.watcher_due.set(0);
  thread.running.store(false);
  return nullptr;
}

}  // namespace

void start_drain_thread(Recording& recording) {
  DrainThread& thread = recording.drain_thread;
  if (thread.is_joinable) return;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  // The host's signals are for the host's threads. Its output callbacks may need its barriers.
  sigset_t blocked;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGSEGV);
  sigdelset(&blocked, SIGBUS);
  pthread_attr_setsigmask_np(&attributes, &blocked);
  thread.running.store(true);
  recording.header().tending.watcher_due.set(ring::monotonic_now());
  thread.is_joinable =
      pthread_create(&thread.handle, &attributes, run_drain_thread, &recording) == 0;
  if (!thread.is_joinable) thread.running.store(false);
  pthread_attr_destroy(&attributes);
}

void stop_drain_thread(Recording& recording) {
  DrainThread& thread = recording.drain_thread;
  if (!std::exchange(thread.is_joinable, false)) return;
  thread.stopping.store(true);
  call_watcher(recording);
  timespec deadline{};
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += 2;
  // As the process's last thread, it runs the exit handlers itself.
  if (pthread_equal(thread.handle, pthread_self()) != 0 ||
      pthread_timedjoin_np(thread.handle, nullptr, &deadline) != 0) {
    pthread_detach(thread.handle);
  }
}

}  // namespace telltale::recorder

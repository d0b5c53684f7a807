#include "control/observe/observer.hpp"

#include <fmt/core.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <random>
#include <stdexcept>
#include <thread>

#include "base/units.hpp"
#include "control/observe/family.hpp"

namespace telltale::control {
namespace {

const Observer::Options& with_usable_proc(const Observer::Options& options) {
  if (observe::read_link("/proc/self") != std::to_string(getpid())) {
    throw std::runtime_error("/proc is not mounted for this process's namespace");
  }
  if (observe::read_file("/proc/self/schedstat").empty()) {
    throw std::runtime_error("this kernel has no /proc/PID/schedstat");
  }
  observe::make_room_for_polled_files();
  return options;
}

/// Threads begin with the mask of the one that starts them.
class AllSignalsBlocked {
 public:
  AllSignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &earlier_);
  }
  AllSignalsBlocked(const AllSignalsBlocked&) = delete;
  AllSignalsBlocked& operator=(const AllSignalsBlocked&) = delete;
  ~AllSignalsBlocked() { pthread_sigmask(SIG_SETMASK, &earlier_, nullptr); }

 private:
  sigset_t earlier_{};
};

}  // namespace

struct Observer::State {
  using Time = observe::Time;

  explicit State(const Options& options)
      : shared{.journal = observe::Journal(options.file, options.memory, options.run),
               .go_probe = options.go_probe},
        family(shared, options.root, options.orphans, options.command) {}

  void watch() {
    std::minstd_rand random(std::random_device{}());
    Time last_look = observe::read_clock();
    Time last_upkeep = last_look;
    Time spent = 0;
    std::unique_lock lock(mutex);
    for (;;) {
      // Uneven, so as not to keep step with a host that works by a timer.
      const Time interval = shared.pace.interval();
      const std::chrono::nanoseconds pause(
          std::uniform_int_distribution<Time>(interval * 4 / 5, interval * 6 / 5)(random));
      if (stop_wanted.wait_for(lock, pause, [&] { return stopped; })) return;
      const Time now = observe::read_clock();
      shared.samplers.ready();
      shared.quotas.look(now);
      family.look();
      if (now - last_upkeep >= observe::second) {
        last_upkeep = now;
        family.upkeep(now);
        shared.journal.flush(now);
      }
      const Time total = observe::read_clock(CLOCK_THREAD_CPUTIME_ID);
      shared.pace.account(now - std::exchange(last_look, now), total - std::exchange(spent, total));
      longest_interval = std::max(longest_interval, shared.pace.interval());
    }
  }

  void watch_or_give_up() {
    pthread_setname_np(pthread_self(), "observer");
    try {
      watch();
    } catch (const std::exception& error) {
      const std::lock_guard lock(mutex);
      failure = error.what();
      family.end();
    }
  }

  /// Returns the time up to which everything is recorded.
  Time catch_up() {
    const AllSignalsBlocked blocked;
    if (!stopped && failure.empty()) family.catch_up();
    return observe::read_clock();
  }

  mutable std::mutex mutex;  ///< Guards all that follows but `thread`.
  observe::Shared shared;
  observe::Family family;
  bool stopped = false;
  std::condition_variable stop_wanted;
  Time longest_interval = 0;
  std::string failure;
  std::thread thread;
};

Observer::Observer(const Options& options) {
  const AllSignalsBlocked blocked;
  state_ = std::make_unique<State>(with_usable_proc(options));
  state_->thread = std::thread([this] { state_->watch_or_give_up(); });
}

Observer::~Observer() {
  stop();
  state_->shared.journal.flush(observe::read_clock());
}

void Observer::stop() {
  {
    const std::lock_guard lock(state_->mutex);
    if (state_->stopped) return;
    state_->catch_up();
    state_->stopped = true;
    state_->family.end();
  }
  state_->stop_wanted.notify_one();
  state_->thread.join();
}

void Observer::snapshot(const std::string& path, pid_t pid) {
  const std::lock_guard lock(state_->mutex);
  state_->shared.journal.snapshot(path, pid, state_->catch_up());
}

void Observer::rotate(const std::string& path) {
  const std::lock_guard lock(state_->mutex);
  state_->shared.journal.rotate(path, state_->catch_up());
}

void Observer::finish(const std::string& path) {
  stop();
  const std::lock_guard lock(state_->mutex);
  state_->shared.journal.finish(path, observe::read_clock());
}

std::uint64_t Observer::file_size() const { return state_->shared.journal.file_size(); }

std::vector<std::string> Observer::remarks() const {
  const std::lock_guard lock(state_->mutex);
  std::vector<std::string> remarks;
  if (state_->longest_interval > observe::Pace::shortest_interval) {
    remarks.push_back(fmt::format(
        "to stay within 5% of a core, the watcher looked at threads as seldom as every {}",
        format_duration(state_->longest_interval)));
  }
  if (!state_->failure.empty()) remarks.push_back("the watcher gave up early: " + state_->failure);
  return remarks;
}

void check_watchable(pid_t pid) {
  const std::optional<observe::Identity> identity = observe::identify(pid);
  if (!identity) throw std::runtime_error(fmt::format("there is no process {}", pid));
  if (identity->process != pid) {
    throw std::runtime_error(
        fmt::format("{} is a thread of the process {}", pid, identity->process));
  }
  if (pid == getpid()) throw std::runtime_error("record cannot watch itself");
}

void wait_for_process(pid_t pid) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // Held open, so that another process with the same id is not taken for it.
  observe::PolledFile status(fmt::format("/proc/{}/status", pid));
  const auto lives = [&] {
    std::array<char, 4096> buffer;
    const std::string_view text = status.read(buffer);
    // The first thread may end before the others.
    return observe::number_after(text, "Threads:") > 1 ||
           (!text.empty() && !observe::value_of(text, "State:\t").starts_with('Z'));
  };
  const timespec pause{.tv_sec = 0, .tv_nsec = 50 * observe::millisecond};
  while (lives() && sigtimedwait(&signals, nullptr, &pause) < 0) {
  }
}

}  // namespace telltale::control

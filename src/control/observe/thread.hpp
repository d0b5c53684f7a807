// Watches one thread. A look costs one reading unless the thread has run.
#pragma once

#include <optional>

#include "control/observe/context.hpp"
#include "control/observe/sampling.hpp"
#include "control/observe/timeline.hpp"

namespace telltale::control::observe {

class Thread {
 public:
  /// With `born`, the kernel's counters go back to that time. Otherwise it is watched from now on.
  Thread(Context& context, pid_t process, pid_t id, pid_t own_id, std::optional<Time> born);
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;

  /// It had not run by `quiet_until`, unless a look has seen it. With `afresh`,
  /// a wait is examined even though the thread has not run. False once it has ended or called exec.
  bool look(Time quiet_until, bool afresh);
  /// Each second or so: records what is unlikely to be corrected any more.
  void upkeep(Time now, Time quiet_until);
  /// Records everything up to the last look.
  void settle();
  /// Settles it for good.
  void end();

  /// It needs no look until its process has run.
  [[nodiscard]] bool is_dormant() const { return timeline_.last().wait && wait_is_checked_; }
  /// It needs none until its process's clock shows more than the other threads account for.
  [[nodiscard]] bool is_resting(Time now) const {
    return is_dormant() && now - waiting_since_ > 100 * millisecond &&
           timeline_.last().wait->kind != TELLTALE_OS_LOCK;
  }
  [[nodiscard]] Time running() const { return timeline_.last().schedule.running; }
  [[nodiscard]] const Task& task() const { return task_; }

  [[nodiscard]] Time last_seen() const { return last_seen_; }

 private:
  bool examine(const Schedule& schedule);
  std::shared_ptr<const Wait> examine_wait(char state, Schedule& schedule);
  [[nodiscard]] Wait describe(char state);
  void check_long_wait();
  [[nodiscard]] Time throttled_for(const Look& look) const;
  void count_usage(const Stat& stat, Time from, Time to);
  void record_usage();
  void record(const Piece& piece);

  Context& context_;
  Task task_;
  pid_t own_id_;
  Recording::Stream& stream_;
  Timeline timeline_;
  Sampling sampling_;
  Time last_seen_;
  Stat stat_;
  std::optional<Entry> entry_;               ///< Of the present wait.
  std::shared_ptr<const Wait> latest_wait_;  ///< Other than a stop.
  bool wait_is_checked_ = false;
  Time waiting_since_ = 0;
  Time examined_at_ = 0;
  std::uint64_t yields_ = 0;

  domains::os::Usage usage_;  ///< Not yet recorded.
  Time usage_from_ = 0;
  Time usage_to_ = 0;
  std::uint64_t read_ = 0;
  std::uint64_t written_ = 0;
};

}  // namespace telltale::control::observe

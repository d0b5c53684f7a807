// Watches one process, until it ends or becomes another program. A look costs one reading of a
// clock, however many threads there are, unless one of them has run.
#pragma once

#include <map>
#include <optional>

#include "control/observe/context.hpp"
#include "control/observe/memory.hpp"
#include "control/observe/thread.hpp"

namespace telltale::control::observe {

class Process {
 public:
  /// `born` is as for `Thread`. It begins with no threads.
  Process(Shared& shared, pid_t pid, pid_t own_id, std::optional<Time> born);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  [[nodiscard]] bool has_thread(pid_t id) const { return threads_.contains(id); }
  [[nodiscard]] bool is_replaced() const { return context_.is_replaced; }
  void add_thread(pid_t id, pid_t own_id, std::optional<Time> born);
  /// For a process that ends before its command can be read.
  void suggest_command(const std::string& command);

  /// With `afresh`, as for `Thread`, and all is then recorded up to now. False once the threads
  /// that it knows have ended, or it has been replaced by exec.
  bool look(bool afresh = false);
  /// Each second or so.
  void upkeep(Time now);
  /// Ends its recording. Nothing else may be called afterwards.
  void end();

 private:
  void look_at_threads(Time now, bool afresh);
  void note_image();
  void note_pace(Time now);
  void declare_what_is_unseen();

  Context context_;
  pid_t pid_;
  Recording::Stream& stream_;
  Memory memory_;
  std::map<pid_t, Thread> threads_;
  bool has_noted_image_ = false;
  std::optional<clockid_t> clock_;
  Time processor_time_ = -1;
  /// The part of that which is no known thread's: of those that have ended, or are yet to be found.
  std::optional<Time> uncounted_;
  bool is_dormant_ = false;
  Time quiet_until_ = 0;
  Time last_seen_;
  Time next_quota_search_;
  Time noted_interval_ = 0;
  bool has_noted_pace_ = false;
  std::uint64_t noted_chapter_;
};

}  // namespace telltale::control::observe

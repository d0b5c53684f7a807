// Finds and watches a process's descendants, and all their threads.
//
// The kernel hands out ids in order and says which was the last, so each new thread or process on
// the machine costs one try at its file, however many we have. That try is put off by one look, so
// a child that ends sooner costs no more. A walk of the whole tree now and then finds any that this
// misses.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "control/observe/process.hpp"

namespace telltale::control::observe {

class Family {
 public:
  /// With `orphans`, `root` is a new child of ours, and our other children are its descendants.
  Family(Shared& shared, pid_t root, bool orphans, const std::string& command);

  void look();
  /// Also finds the very newest, and records everything up to now.
  void catch_up();
  /// Each second or so.
  void upkeep(Time now);
  void end();

 private:
  /// The last id that had been given out at some time.
  struct Mark {
    pid_t id = 0;
    Time time = 0;
  };

  Mark read_mark();
  void look_at_processes(bool afresh);
  bool carry_on(pid_t pid, std::unique_ptr<Process>& process);
  void try_ids(Mark from, Mark to);
  void walk_tree(std::optional<Time> born);
  void adopt(pid_t id, std::optional<Time> born);

  Shared& shared_;
  pid_t adopter_;  ///< Ourselves, or 0.
  PolledFile load_{"/proc/loadavg"};
  std::map<pid_t, std::unique_ptr<Process>> processes_;
  Mark tried_;
  Mark latest_;
  Mark walked_;
  Time next_walk_ = 0;
};

}  // namespace telltale::control::observe

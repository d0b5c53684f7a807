// When a process's cgroup was out of processor time. Linux counts that as time in the run queue,
// and says only how long the whole group was throttled, once each throttling is over.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "control/observe/kernel/files.hpp"

namespace telltale::control::observe {

/// A cgroup that has a quota.
class Quota {
 public:
  explicit Quota(const std::string& folder) : stat_(folder + "/cpu.stat") {}

  void look(Time now);
  /// The length of the throttlings that were seen to end after `time`.
  [[nodiscard]] Time throttled_since(Time time) const;

 private:
  PolledFile stat_;
  Time total_ = -1;
  std::deque<std::pair<Time, Time>> recent_;  ///< When each was seen, and its length.
};

/// The folders of a process's cgroup and of those above it, from its /proc/PID/cgroup and our
/// /proc/self/mountinfo. Of either version, whichever controls processor time.
std::vector<std::string> cgroup_folders(std::string_view cgroups, std::string_view mounts);

class Quotas {
 public:
  using Set = std::vector<std::shared_ptr<Quota>>;

  /// Those that bind a process. Each is looked at for as long as somebody holds it.
  Set of(std::string_view cgroups);
  void look(Time now);

 private:
  std::string mounts_;
  std::map<std::string, std::shared_ptr<Quota>> by_folder_;
};

}  // namespace telltale::control::observe

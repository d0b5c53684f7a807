// Records the `os` domain: watches every thread of a process and of its descendants, from outside.
// It needs no privilege, and never stops, signals or wakes them.
//
// It looks from a thread of its own, which blocks all signals. Its functions may be called from any
// other. Construct it after starting the program: it raises our limit on open files.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "control/observe/output/append.hpp"

namespace telltale::control {

class Observer {
 public:
  struct Options {
    pid_t root = 0;
    /// `root` is our child and has just begun, and we are the reaper of its orphans. All our
    /// children are then watched.
    bool orphans = false;
    /// A new trace, written as it goes, so that it outlives us. Empty in ring mode.
    std::string file = {};
    std::string run = {};
    std::string command = {};  ///< In case `root` ends before its own can be read.
    pid_t go_probe = 0;  ///< That child is not watched, and Go's collectors are being recorded.
    /// How much of the latest it keeps, for snapshots and in ring mode.
    std::size_t memory = std::size_t{8} << 20;
  };

  /// Throws if the file cannot be made, or if this machine does not show its threads.
  explicit Observer(const Options& options);
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  ~Observer();

  // Each of these three adds to the trace at `path`, or creates it, and throws if it cannot.

  /// The latest part, up to this moment, of one process (by the id that we see) or of all.
  void snapshot(const std::string& path, pid_t pid = 0);
  /// Moves the file's contents there, and begins it afresh.
  void rotate(const std::string& path);
  /// Stops watching, and moves the file's contents there; in ring mode, the latest part.
  void finish(const std::string& path);

  /// Stops watching, so that `finish` can wait.
  void stop();
  /// Never waits for a look to end.
  [[nodiscard]] std::uint64_t file_size() const;
  /// What a user should be told: that it had to look less often, or had to give up.
  [[nodiscard]] std::vector<std::string> remarks() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Throws, with the reason, unless `pid` is a process that can be watched.
void check_watchable(pid_t pid);
/// Returns when it has ended, or when we get SIGINT, SIGTERM or SIGHUP, which stay blocked.
void wait_for_process(pid_t pid);

}  // namespace telltale::control

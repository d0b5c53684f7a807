// Runs the recorded program as if `record` were not between it and its caller.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

namespace telltale::control {

struct CannotRun : std::system_error {
  using std::system_error::system_error;
};

/// From construction on, the signals that it passes on stay blocked, so that none of them can
/// interrupt the merging of traces.
class Program {
 public:
  /// Throws CannotRun.
  Program(const std::vector<std::string>& command, int standard_error);

  [[nodiscard]] pid_t pid() const { return pid_; }
  /// Passes on signals until it ends. Returns its status as a shell would give it.
  int wait();
  /// False if descendants still run after `patience`, or when a signal comes.
  bool wait_for_descendants(std::optional<std::chrono::seconds> patience);

 private:
  /// False once there is no descendant left.
  bool reap();

  sigset_t awaited_{};
  pid_t pid_ = 0;
  std::optional<int> status_;
};

}  // namespace telltale::control

// `telltale record`, from making room for the output to the finished trace.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace telltale::control {

struct RecordOptions {
  std::string output;
  std::vector<std::string> command;  ///< Empty if there is a `pid`.
  std::optional<pid_t> pid;          ///< A running process, which is only observed.
  bool observes = true;
  bool reads_go_lines = false;
  bool ring_mode = false;
  std::optional<std::uint64_t> buffer;
  bool waits_for_all = false;
  bool quiet = false;
};

struct Recorded {
  int status;  ///< The program's, as a shell would give it.
  bool wrote_output;
};

/// The program inherits this process's environment. Throws only before it has been started.
Recorded record(const RecordOptions& options);

}  // namespace telltale::control

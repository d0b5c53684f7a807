// Gives each gctrace line to its process, and puts it on the monotonic clock. A line names neither:
// it has only its number, and its time since that runtime started, to a millisecond.
#pragma once

#include <deque>
#include <optional>
#include <string>

#include "control/observe/kernel/files.hpp"
#include "control/observe/stacks/binary.hpp"
#include "formats/go/cycles.hpp"

namespace telltale::control {

class GoPrograms {
 public:
  using Time = observe::Time;

  struct Identified {
    std::optional<std::size_t> program;  ///< Nothing for a line that could not be read.
    import::go::Cycle cycle;
    Time origin = 0;
  };

  /// `pipe` is the programs' standard error. The trace appears with the first line.
  GoPrograms(std::string path, int pipe);

  /// `began` is when the line's first piece was read.
  Identified identify(const std::string& line, Time began);
  void write(const Identified& identified);
  void flush();
  void close();

 private:
  struct Program {
    pid_t pid = 0;  ///< 0 if it had gone before it could be found.
    std::string command;
    Time origin = 0;  ///< When its runtime started, or a little later.
    std::int64_t number = 0;
    std::optional<import::go::Cycles> cycles = {};
  };

  Program find_process(Time origin);

  std::string path_;
  std::string pipe_name_;
  std::optional<trace::Writer> writer_;
  observe::Descriptor lock_;
  observe::Binaries binaries_;
  std::deque<Program> programs_;
  std::uint64_t unread_ = 0;
};

}  // namespace telltale::control

// The names that a JIT gives its code in /tmp/perf-PID.map: lines of start, size and name.
#pragma once

#include <map>
#include <string>

#include "control/observe/kernel/files.hpp"

namespace telltale::control::observe {

class PerfMap {
 public:
  struct Function {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::string name;
  };

  /// `folder` is the process's /tmp, and is held so that the file can be read after its end. A file
  /// is believed only if it is `owner`'s and was written after `not_before`, by the wall clock.
  PerfMap(Descriptor folder, pid_t own_id, uid_t owner, Time not_before);

  /// Takes in up to `most_bytes` of what has been added. False if there was nothing.
  bool read_on(std::size_t most_bytes);
  [[nodiscard]] const Function* find(std::uint64_t address) const;

 private:
  void add(std::string_view line);

  Descriptor folder_;
  std::string name_;
  uid_t owner_;
  Time not_before_;
  off_t read_up_to_ = 0;
  std::map<std::uint64_t, Function> by_end_;  ///< None overlap: later code replaces earlier.
};

}  // namespace telltale::control::observe

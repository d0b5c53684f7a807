// Finds out which language runtime a process is, if any, from the code that it has mapped.
#pragma once

#include <optional>

#include "control/observe/runtimes/python.hpp"
#include "control/observe/stacks/code_map.hpp"

namespace telltale::control::observe {

class Runtime {
 public:
  /// Whether `look` would do anything at this age of the process.
  [[nodiscard]] bool is_due(Time age) const;
  /// At each look. It reads the process's mappings only a few times, early in its life. If a known
  /// collector has no probe, the recording says so.
  void look(const Task& task, Time now, CodeMap& code, Recording& recording, bool has_go_probe);

  /// Null unless its frames can be read.
  [[nodiscard]] Python* python() { return python_ ? &*python_ : nullptr; }

 private:
  void find_python(const Task& task, const CodeMap::Region& interpreter, Recording& recording);

  std::size_t looks_ = 0;
  std::optional<Python> python_;
};

}  // namespace telltale::control::observe

// Reads CPython's frames from outside, for 3.11 to 3.13. The interpreter runs on meanwhile, so a
// pointer may be stale: each object's type is checked, and only names of code are ever taken.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "control/observe/kernel/task.hpp"
#include "control/observe/output/recording.hpp"

namespace telltale::control::observe {

class Python {
 public:
  /// Where the interpreter's own symbols are, in the process.
  struct Symbols {
    std::uint64_t runtime = 0;
    std::uint64_t version = 0;
    std::uint64_t code_type = 0;
    std::uint64_t text_type = 0;
  };

  /// Nothing for a version whose layout is not known.
  static std::optional<Python> at(const Task& task, const Symbols& symbols);

  /// Empty if the thread is running no Python code. `own_id` is as the process sees it.
  Frames stack(const Task& task, pid_t own_id, Recording& recording);
  /// If a wait at this futex is for the GIL, the thread that has it.
  std::optional<pid_t> gil_holder(const Task& task, std::uint64_t futex) const;

 private:
  /// Offsets into CPython's structures.
  struct Layout {
    std::uint32_t first_interpreter;
    std::uint32_t next_interpreter;
    std::uint32_t first_thread;
    std::uint32_t gil;  ///< In the runtime for 3.11; after that, of a pointer in an interpreter.
    std::uint32_t native_id;
    std::uint32_t top_frame;
    std::optional<std::uint32_t> frame_in_c_frame;
    std::uint32_t frame_code;
    std::uint32_t previous_frame;
    std::uint32_t first_line;
    std::uint32_t instructions;
    std::uint32_t ascii_text;
    std::uint32_t wide_text;
  };
  struct Code {
    std::array<std::uint64_t, 4> identity = {};  ///< Tells it from later code at its address.
    std::string function = {};
    std::string file = {};
    std::string line_table = {};
    int first_line = 0;
    std::unordered_map<std::uint64_t, std::uint64_t> frames = {};  ///< By instruction.
  };

  Python(const Symbols& symbols, const Layout& layout, int minor)
      : symbols_(symbols), layout_(layout), minor_(minor) {}

  std::uint64_t thread_state(const Task& task, pid_t own_id);
  Code* code_at(const Task& task, std::uint64_t address);
  [[nodiscard]] std::string text_at(const Task& task, std::uint64_t address) const;

  Symbols symbols_;
  Layout layout_;
  int minor_;
  std::unordered_map<pid_t, std::uint64_t> thread_states_;
  Time next_search_ = 0;
  std::unordered_map<std::uint64_t, Code> codes_;
};

/// The line of the instruction with this index, by a code object's `co_linetable`.
int python_line(std::string_view table, int first_line, std::uint64_t instruction);

}  // namespace telltale::control::observe

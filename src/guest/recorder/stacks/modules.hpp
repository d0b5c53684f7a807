// The executable and libraries that stacks pass through. Each enters the catalogue when a stack
// first meets it, so one that is loaded late needs no hook.
#pragma once

#include <cstdint>

#include "guest/recorder/stacks/unwind_index.hpp"

namespace telltale::recorder {

struct LoadedModule {
  std::uintptr_t start = 0;
  std::uintptr_t size = 0;
  std::uintptr_t bias = 0;
  const void* unwind_header = nullptr;
  bool is_executable = false;
  /// Differs from that of another library that was once loaded at the same address.
  std::uint64_t identity = 0;
  std::uint64_t turn = 0;  ///< See format::in_turn.

  [[nodiscard]] bool holds(std::uintptr_t pc) const { return pc - start < size; }
  [[nodiscard]] UnwindIndex unwind_index() const {
    return is_executable && unwind_header == nullptr ? UnwindIndex::of_executable(bias)
                                                     : UnwindIndex::of_header(unwind_header);
  }
};

/// An empty module if `pc` is in none. Guest.
LoadedModule find_module(std::uintptr_t pc);

}  // namespace telltale::recorder

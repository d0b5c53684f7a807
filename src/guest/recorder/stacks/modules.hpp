// The executable and libraries that stacks pass through. Each enters the catalogue when a stack
// first meets it, so one that is loaded late needs no hook.
#pragma once

#include <cstdint>

namespace telltale::recorder {

struct LoadedModule {
  std::uintptr_t start = 0;
  std::uintptr_t size = 0;
  const void* unwind_table = nullptr;
  /// Differs from that of another library that was once loaded at the same address.
  std::uint64_t identity = 0;

  [[nodiscard]] bool holds(std::uintptr_t pc) const { return pc - start < size; }
};

/// An empty module if `pc` is in none. Guest.
LoadedModule find_module(std::uintptr_t pc);

}  // namespace telltale::recorder

// Reads a Lua thread's calls from a hook or from inside its allocator.
#pragma once

#include <cstdint>
#include <lua.hpp>

namespace telltale::probe {

struct LuaPlace {
  lua_State* thread;
  const void* resized = nullptr;  ///< The block that the allocator has been asked to resize.

  /// Its frames, as `file:line`.
  [[nodiscard]] std::uint32_t capture_stack() const;
  [[nodiscard]] bool is_in_c_function() const;

 private:
  [[nodiscard]] bool is_resizing_stack() const;
};

}  // namespace telltale::probe

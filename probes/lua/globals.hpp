// The one part of Lua's private memory that the probe reads. Nothing public tells when the
// collector has run, and an interpreter's own calls to it cannot be wrapped.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <lua.hpp>

static_assert(LUA_VERSION_NUM == 504);

namespace telltale::probe {

/// How a state's `global_State` begins, in every release of 5.4.
struct LuaGlobals {
  enum Phase : std::uint8_t { first_sweep = 3, last_sweep = 6, finalizing = 7, resting = 8 };

  lua_Alloc allocate;
  void* context;
  std::ptrdiff_t
      base;  ///< Changes only when the debt is set, as each automatic step ends by doing.
  std::ptrdiff_t debt;      ///< While it is positive, Lua takes a step at its next chance.
  std::size_t estimate;     ///< A minor collection leaves it as it was.
  std::size_t last_atomic;  ///< Not 0 while generational mode has fallen back to major collections.
  std::uint64_t string_table[2];
  const void* registry;
  std::uint64_t registry_tag_and_nil[3];
  unsigned seed;
  std::uint8_t white;  ///< Changes once in each cycle, when marking ends.
  std::uint8_t phase;
  std::uint8_t is_generational;
  /// The minor and major multipliers, which are never 0. From 5.4.3 a flag comes first, and is 0
  /// between steps.
  std::uint8_t multipliers[3];

  [[nodiscard]] std::uint64_t used() const { return static_cast<std::uint64_t>(base + debt); }
  [[nodiscard]] bool is_sweeping() const { return phase >= first_sweep && phase <= last_sweep; }

  /// The size past which a generational collection is a major one. Only between steps.
  [[nodiscard]] std::uint64_t major_threshold() const {
    return estimate + estimate / 100 * 4 * multipliers[multipliers[0] == 0 ? 2 : 1];
  }

  /// Null unless all that the public interface can confirm is where it should be.
  static const LuaGlobals* of(lua_State* main) {
    // It is a thread's fourth word, and follows the main thread in one block.
    const LuaGlobals* globals = nullptr;
    std::memcpy(&globals, reinterpret_cast<const char*>(main) + 3 * sizeof(void*), sizeof(void*));
    if (reinterpret_cast<std::uintptr_t>(globals) - reinterpret_cast<std::uintptr_t>(main) > 512) {
      return nullptr;
    }
    void* own_context = nullptr;
    const bool agrees = globals->allocate == lua_getallocf(main, &own_context) &&
                        globals->context == own_context &&
                        globals->registry == lua_topointer(main, LUA_REGISTRYINDEX) &&
                        static_cast<int>(globals->used() >> 10) == lua_gc(main, LUA_GCCOUNT) &&
                        globals->phase <= resting && globals->is_generational <= 1;
    return agrees ? globals : nullptr;
  }
};

}  // namespace telltale::probe

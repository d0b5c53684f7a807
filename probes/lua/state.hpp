// The heap and gc domains for one Lua 5.4 state, seen through its public interface alone:
//
//   - its allocator gives allocations, with their types, and frees;
//   - a hook gives the running coroutine, and makes Lua keep its line numbers up to date;
//   - an object that nothing refers to is finalized once in each cycle;
//   - a run of frees is a sweep, from which a pause is estimated, unless it falls in a step that
//     wrap_step.cpp or wrap_full_collection.cpp is timing.
//
// A state has one thread at a time, so nothing here is shared.
#pragma once

#include <cstdint>
#include <lua.hpp>

#include "probe.hpp"

static_assert(LUA_VERSION_NUM == 504);

namespace telltale::probe {

class LuaState {
 public:
  /// Null if `thread`'s state is not being recorded.
  static LuaState* of(lua_State* thread);
  static void attach(lua_State* thread);

  /// Brackets the collector's own work. Steps nest when a finalizer allocates.
  void begin_step(const char* cause);
  void end_step();

 private:
  explicit LuaState(lua_State* thread);

  static void* allocate(void* context, void* old, std::size_t old_size, std::size_t size);
  static void hook(lua_State* thread, lua_Debug* event);
  static int finalize_sentinel(lua_State* thread);
  static int finalize_anchor(lua_State* thread);

  void plant_sentinel(lua_State* thread);

  void note_free(void* block, std::size_t size);
  [[nodiscard]] std::uint32_t capture_stack(const void* resized) const;
  void note_program_ran();
  void begin_cycle(std::int64_t time, std::uint64_t used);
  void end_cycle();
  void report_sizes() const;

  lua_Alloc next_ = nullptr;
  void* next_context_ = nullptr;
  lua_State* main_ = nullptr;
  lua_State* running_ = nullptr;
  bool closing_ = false;

  TickClock clock_;
  StackSampler sampler_;
  std::uint64_t random_ = 0;
  std::uint32_t types_[LUA_NUMTYPES + 2]{};  ///< Symbols, by the tag that the allocator is given.
  std::uint32_t space_ = 0;
  std::uint64_t used_ = 0;

  std::uint64_t program_ran_ = 0;  ///< Ticks when the program was last seen to run.
  std::uint64_t last_free_ = 0;
  std::uint64_t frees_in_a_row_ = 0;
  std::uint64_t freed_in_row_ = 0;

  unsigned step_depth_ = 0;
  std::int64_t step_start_ = 0;
  const char* step_cause_ = nullptr;

  std::int64_t cycle_start_ = 0;  ///< 0 until this cycle's first pause.
  std::uint64_t freed_in_cycle_ = 0;
};

}  // namespace telltale::probe

// The gc domain for one Lua state.
//
// The probe sees the program at each allocation, call and return, and every few instructions. If
// the collector's fields have changed between two such sightings, it ran between them, and that is
// the pause. Lua steps only while it is in debt or when it is asked, so the clock is read only
// then and at calls.
//
// Where the sightings may be far from the step, as when no Lua function is running, only the time
// in which the collector was seen to work is recorded, and it is marked as an estimate.
//
// One thread at a time uses this: the one that is running the state.
#pragma once

#include <cstdint>

#include "lua/frames.hpp"
#include "lua/globals.hpp"
#include "probe.hpp"
#include "thread_usage.hpp"

namespace telltale::probe {

class LuaCollector {
 public:
  /// `hook` is the one that calls `see_hook`.
  LuaCollector(lua_State* thread, const LuaGlobals& globals, lua_Hook hook);

  void see_hook(lua_State* thread, lua_Debug* event);
  /// False if it is the collector or a finalizer that allocates; there is then no second call.
  bool see_request(const LuaPlace& place, bool is_object);
  void see_allocation(const LuaPlace& place, std::ptrdiff_t growth, bool is_string);
  /// Lua will make an emergency collection, and ask again.
  void see_failure(lua_State* thread);
  void see_free() {
    if (globals_.is_sweeping() && (first_free_ == 0 || !(due_ && closely_seen_))) note_sweeping();
  }

  enum class Call : std::uint8_t { step, full, emergency };
  /// Around the collector's own functions, where they can be wrapped. They nest.
  void begin_step(lua_State* thread, Call call);
  void end_step(lua_State* thread);

  /// The last calls: at the process's exit, or when all of the state has been freed.
  void report_at_exit(lua_State* thread);
  void report_closed();

 private:
  struct Fields {
    std::ptrdiff_t base;
    std::size_t estimate;
    std::uint8_t white;
    std::uint8_t phase;
    bool is_generational;
    bool fell_back;
  };

  /// What shows that a step is over.
  enum class End : std::uint8_t { sighting, collectgarbage, wrapper };

  struct Period {
    std::int64_t start = 0;
    std::int64_t end = 0;
    bool estimated = false;
  };

  [[nodiscard]] bool has_marked_or_swept() const {
    return globals_.white != before_.white || globals_.phase != before_.phase ||
           (globals_.is_generational != 0) != before_.is_generational;
  }
  [[nodiscard]] bool has_run() const {
    return globals_.base != before_.base || has_marked_or_swept();
  }
  bool is_collectgarbage(lua_State* thread, lua_Debug* event) const;

  void watch(lua_State* thread, std::ptrdiff_t growth, int level);
  void note_sweeping();
  void record_step(const LuaPlace& place, End end);
  [[nodiscard]] Period time_step(const TickClock::Reading& now, const LuaPlace& place,
                                 End end) const;
  void record_phases(const TickClock::Reading& now, const Period& step) const;
  void record_cycle(const Period& step, std::uint32_t cause, bool is_minor);
  void report_size(std::uint64_t used);

  const LuaGlobals& globals_;
  lua_Hook hook_;
  lua_CFunction collectgarbage_ = nullptr;
  TickClock clock_;
  std::uint32_t space_ = 0;
  std::uint64_t reported_size_ = 0;

  // As of the latest sighting.
  Fields before_{};
  std::uint64_t used_before_ = 0;
  std::uint64_t seen_ = 0;     ///< In ticks; 0 if the clock was not read.
  bool due_ = false;           ///< A step will come unasked.
  bool closely_seen_ = false;  ///< If `due_`: another sighting will follow the step at once.
  bool emergency_ = false;
  std::int64_t copying_ = 0;  ///< The time allowed for filling a long string before the step.
  std::uint32_t caller_ = 0;  ///< The stack of the allocation that made the step due, if any.
  ThreadUsage usage_;         ///< From shortly before, if `due_`.
  std::uint64_t usage_due_ = 0;

  // Since then, in ticks; 0 for none.
  std::uint64_t first_free_ = 0;
  std::uint64_t last_work_ = 0;
  unsigned step_depth_ = 0;

  std::int64_t cycle_start_ = 0;  ///< 0 until this cycle's first pause.
  std::uint64_t freed_in_cycle_ = 0;
  std::uint64_t used_after_cycle_ = 0;
};

/// Counts an allocation by any state towards gc.allocated.
void count_lua_allocation(std::uint64_t size);

}  // namespace telltale::probe

#include "lua/collector.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "guest/os/text.hpp"
#include "ledger.hpp"
#include "telltale/gc.h"

namespace telltale::probe {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;  // These are only counted.
constexpr std::int64_t least_detailed_step = 100'000;
constexpr std::int64_t usage_interval = 1'000'000;
constexpr std::ptrdiff_t least_long_string = 64 << 10;

// Over all of the process's states.
constinit std::atomic<std::uint64_t> lua_allocated{0};
constinit std::atomic<std::uint64_t> lua_used{0};
constinit std::atomic<unsigned> lua_states{0};

/// 1 if the collector is on. While it runs finalizers, -1 from 5.4.4 and 0 before.
int running_status(lua_State* thread) { return lua_gc(thread, LUA_GCISRUNNING); }

void declare_lower_bounds() {
  static constinit std::atomic<bool> declared{false};
  if (declared.exchange(true, relaxed)) return;
  telltale_set_property(
      "coverage.lower_bound.gc.pause",
      "Lua's collector ran with the probe's hook off or no Lua function running, so that only "
      "its sweeping was timed\nadvice=Record without --stacks none and debug.sethook, or link the "
      "host with --wrap as probes.md shows");
}

}  // namespace

void count_lua_allocation(std::uint64_t size) { lua_allocated.fetch_add(size, relaxed); }

LuaCollector::LuaCollector(lua_State* thread, const LuaGlobals& globals, lua_Hook hook)
    : globals_(globals), hook_(hook) {
  lua_pushglobaltable(thread);
  lua_pushliteral(thread, "collectgarbage");
  lua_rawget(thread, -2);
  collectgarbage_ = lua_tocfunction(thread, -1);
  lua_pop(thread, 2);

  clock_.start();
  const unsigned number = lua_states.fetch_add(1, relaxed) + 1;
  space_ = telltale_symbol(ring::Text<24>::of("state ", number).c_str());
  used_after_cycle_ = globals_.used();
  report_size(globals_.used());
  watch(thread, 0, 0);
}

/// `level` is that of the innermost function that will still be running after this sighting.
void LuaCollector::watch(lua_State* thread, std::ptrdiff_t growth, int level) {
  before_ = {globals_.base,
             globals_.estimate,
             globals_.white,
             globals_.phase,
             globals_.is_generational != 0,
             globals_.last_atomic != 0};
  used_before_ = globals_.used() + growth;
  seen_ = first_free_ = last_work_ = 0;
  copying_ = 0;
  caller_ = 0;
  due_ = emergency_ || (globals_.debt + growth > 0 && running_status(thread) == 1);
  if (!due_) return;

  lua_Debug frame;
  closely_seen_ = lua_gethook(thread) == hook_ && lua_status(thread) == LUA_OK &&
                  lua_getstack(thread, level, &frame) != 0;
  if (TickClock::ticks() >= usage_due_) {
    usage_ = ThreadUsage::read();
    const TickClock::Reading now = clock_.read();
    if (now.settled) usage_due_ = now.ticks + now.ticks_in(usage_interval);
  }
  // After the last return, the host may do anything before the step comes.
  if (closely_seen_ || level == 0) seen_ = TickClock::ticks();
}

bool LuaCollector::is_collectgarbage(lua_State* thread, lua_Debug* event) const {
  lua_getinfo(thread, "fn", event);
  const lua_CFunction function = lua_tocfunction(thread, -1);
  lua_pop(thread, 1);
  return function != nullptr &&
         (function == collectgarbage_ ||
          (event->name != nullptr && std::strcmp(event->name, "collectgarbage") == 0));
}

void LuaCollector::see_hook(lua_State* thread, lua_Debug* event) {
  if (step_depth_ != 0) return;
  const bool returns = event->event == LUA_HOOKRET;
  if (has_run()) {
    const bool asked = returns && seen_ != 0 && is_collectgarbage(thread, event);
    record_step({thread}, asked ? End::collectgarbage : End::sighting);
  }
  emergency_ = false;
  watch(thread, 0, returns ? 1 : 0);
  if (seen_ == 0 && !returns && event->event != LUA_HOOKCOUNT) seen_ = TickClock::ticks();
}

bool LuaCollector::see_request(const LuaPlace& place, bool is_object) {
  if (step_depth_ != 0) return false;
  if (!due_ && !has_run()) return true;
  const int status = running_status(place.thread);
  const bool ended = due_ && (globals_.base != before_.base || (emergency_ && has_run()));
  if (status == -1 || (status == 0 && due_ && !ended)) {
    last_work_ = TickClock::ticks();
    return false;
  }
  // The collector resizes stacks and its table of strings, but makes no objects.
  if (!is_object && !ended) return false;
  if (has_run()) record_step(place, End::sighting);
  emergency_ = false;
  return true;
}

void LuaCollector::see_allocation(const LuaPlace& place, std::ptrdiff_t growth, bool is_string) {
  const std::uint64_t used = globals_.used() + growth;
  if (used > reported_size_ + std::max<std::uint64_t>(reported_size_ / 32, 16 << 10)) {
    report_size(used);
  }
  watch(place.thread, growth, 0);
  if (due_ && closely_seen_ && telltale_gc_caller_enabled()) {
    caller_ = place.capture_stack();
    seen_ = TickClock::ticks();
  }
  // A nanosecond for each byte, which covers the faults of fresh pages.
  if (is_string && growth >= least_long_string) copying_ = growth;
}

void LuaCollector::see_failure(lua_State* thread) {
  emergency_ = true;
  watch(thread, 0, 0);
}

void LuaCollector::note_sweeping() {
  if (!due_ && step_depth_ == 0 && !has_run()) return;
  last_work_ = TickClock::ticks();
  if (first_free_ == 0) first_free_ = last_work_;
}

void LuaCollector::begin_step(lua_State* thread, Call call) {
  if (step_depth_++ != 0) return;
  // Lua clears its debt before a step that it is asked for, and that is no work.
  if (has_marked_or_swept()) record_step({thread}, End::sighting);
  emergency_ = call == Call::emergency;
  watch(thread, 0, 0);
  due_ = due_ && call != Call::full;
  seen_ = TickClock::ticks();
}

void LuaCollector::end_step(lua_State* thread) {
  if (--step_depth_ != 0) return;
  if (has_run()) record_step({thread}, End::wrapper);
  emergency_ = false;
  watch(thread, 0, 0);
}

LuaCollector::Period LuaCollector::time_step(const TickClock::Reading& now, const LuaPlace& place,
                                             End end) const {
  if (end != End::sighting) return {now.time_at(seen_), now.time};
  const std::int64_t swept = first_free_ != 0 ? now.time_at(first_free_) : now.time;
  const bool start_seen = due_ && seen_ != 0;
  Period step{start_seen ? std::min(now.time_at(seen_) + copying_, swept) : swept, now.time,
              copying_ != 0};
  const std::int64_t worked = last_work_ != 0 ? now.time_at(last_work_) : step.start;
  if (!start_seen || !closely_seen_) {
    declare_lower_bounds();
    return {std::min(step.start, worked), worked, true};
  }
  // A C function may wait for something before or after the step that it causes.
  if (step.end - step.start > usage_interval && place.is_in_c_function()) {
    const ThreadUsage after = ThreadUsage::read();
    const std::int64_t cpu = after.cpu - usage_.cpu;
    if (after.waits != usage_.waits && cpu >= 0 && cpu < (step.end - step.start) / 2) {
      const std::int64_t start = first_free_ != 0 ? std::max(step.start, swept - cpu) : step.start;
      step = {start, std::max(std::min(start + cpu, now.time), worked), true};
    }
  }
  return step;
}

void LuaCollector::record_phases(const TickClock::Reading& now, const Period& step) const {
  std::int64_t marked = step.end;
  if (before_.phase >= LuaGlobals::first_sweep && before_.phase <= LuaGlobals::finalizing &&
      globals_.white == before_.white) {
    marked = step.start;
  } else if (first_free_ != 0) {
    marked = std::clamp(now.time_at(first_free_), step.start, step.end);
  }
  if (marked != step.start) {
    telltale_gc_phase_at(step.start, marked - step.start, telltale_symbol("mark"));
  }
  if (marked != step.end) {
    const bool finalizes = before_.phase == LuaGlobals::finalizing && marked == step.start;
    telltale_gc_phase_at(marked, step.end - marked,
                         telltale_symbol(finalizes ? "finalize" : "sweep"));
  }
}

void LuaCollector::record_step(const LuaPlace& place, End end) {
  // Restarting the collector sets the debt to 0, and from 5.4.5 a stopped one sets it to -2000.
  if (!has_marked_or_swept() && (globals_.debt == 0 || globals_.debt == -2000)) return;
  const TickClock::Reading now = clock_.read();
  const Period step = time_step(now, place, end);

  const bool marked = globals_.white != before_.white;
  const bool unasked = due_ && end != End::collectgarbage;
  // A major collection sets the estimate to what is used, which may happen to be what it was.
  const bool is_minor =
      marked && before_.is_generational && globals_.is_generational != 0 &&
      globals_.estimate == before_.estimate && !emergency_ &&
      (unasked ? used_before_ <= globals_.major_threshold() : globals_.used() != globals_.estimate);
  const bool is_whole =
      marked && (globals_.is_generational != 0 || globals_.phase == LuaGlobals::resting);
  const bool by_generations = before_.is_generational || before_.fell_back;
  const char* cause = emergency_                              ? "emergency"
                      : is_minor                              ? "minor"
                      : is_whole && unasked && by_generations ? "major"
                      : is_whole && !unasked                  ? "full"
                                                              : "step";
  const std::uint32_t symbol = telltale_symbol(cause);

  const std::int64_t duration = step.end - step.start;
  if (duration >= least_detailed_step) {
    record_phases(now, step);
    if (telltale_gc_caller_enabled()) {
      telltale_gc_caller_at(step.start + duration / 2,
                            caller_ != 0 ? caller_ : place.capture_stack());
    }
  }
  if (duration > 0) {
    telltale_gc_pause_at(step.start, duration, TELLTALE_GC_THREAD, symbol, step.estimated);
  }
  record_cycle(step, *cause == 's' ? 0 : symbol, is_minor);
}

/// `cause` is 0 for an incremental step.
void LuaCollector::record_cycle(const Period& step, std::uint32_t cause, bool is_minor) {
  const bool rests = globals_.phase == LuaGlobals::resting;
  const bool marked = globals_.white != before_.white;
  const bool finished = cause != 0 || (rests && (marked || cycle_start_ != 0));
  if (rests && !finished) return;  // A change of mode.
  if (cycle_start_ == 0) {
    cycle_start_ = step.start;
    telltale_gc_heap_at(step.start, space_, used_before_, 0, 0);
  }
  const std::uint64_t used = globals_.used();
  freed_in_cycle_ += used_before_ - std::min(used, used_before_);
  if (!finished) return;

  const std::uint64_t young = used_before_ - std::min(used_after_cycle_, used_before_);
  const std::uint64_t condemned =
      is_minor ? std::max(young, freed_in_cycle_) : used + freed_in_cycle_;
  telltale_gc_collection_at(
      cycle_start_, step.end - cycle_start_, cause != 0 ? cause : telltale_symbol("incremental"),
      is_minor ? 0 : TELLTALE_GC_FULL, condemned, condemned - freed_in_cycle_, 0);
  cycle_start_ = 0;
  freed_in_cycle_ = 0;
  used_after_cycle_ = used;
  report_size(used);
  if (!is_minor) ledger.note_sizes(lua_used.load(relaxed));
}

void LuaCollector::report_size(std::uint64_t used) {
  lua_used.fetch_add(used - reported_size_, relaxed);
  reported_size_ = used;
  telltale_gc_heap(space_, used, 0, 0);
  telltale_gc_allocated(lua_allocated.load(relaxed));
}

void LuaCollector::report_at_exit(lua_State* thread) {
  if (step_depth_ == 0 && has_run()) record_step({thread}, End::sighting);
  report_size(globals_.used());
}

void LuaCollector::report_closed() {
  report_size(used_before_);
  report_size(0);
}

}  // namespace telltale::probe

#include "state.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <new>

#include "guest/os/text.hpp"
#include "telltale/gc.h"
#include "telltale/heap.h"
#include "telltale/lua.h"

namespace telltale::probe {

namespace {

constexpr const char* anchor_key = "telltale.anchor";
constexpr int deepest_lua_frame = 32;
/// Outside a sweep, Lua frees a block or two at a time.
constexpr std::uint64_t least_sweep = 8;

// Over all of the process's states. Relaxed: they are only counted.
constinit std::atomic<std::uint64_t> lua_allocated{0};
constinit std::atomic<unsigned> lua_states{0};

bool is_block_of(const void* block, const lua_State* thread) {
  return block == lua_getextraspace(const_cast<lua_State*>(thread));
}

/// From 5.4.5, a thread's frames cannot be read while its stack is being resized. Where a thread
/// keeps the stack's address is private, but it is among the first few words.
bool is_stack_of(const void* block, const lua_State* thread) {
  std::array<const void*, 12> words{};
  std::memcpy(words.data(), thread, sizeof words);
  return block != nullptr && std::find(words.begin(), words.end(), block) != words.end();
}

void push_finalized(lua_State* thread, void* probe, lua_CFunction finalizer) {
  lua_newuserdatauv(thread, 0, 0);
  lua_createtable(thread, 0, 1);
  lua_pushlightuserdata(thread, probe);
  lua_pushcclosure(thread, finalizer, 1);
  lua_setfield(thread, -2, "__gc");
  lua_setmetatable(thread, -2);
}

LuaState* finalizers_probe(lua_State* thread) {
  return static_cast<LuaState*>(lua_touserdata(thread, lua_upvalueindex(1)));
}

/// os.exit leaves without closing the state.
[[gnu::destructor]] void report_lua_total() {
  const std::uint64_t total = lua_allocated.load(std::memory_order_relaxed);
  if (total != 0) telltale_gc_allocated(total);
}

}  // namespace

LuaState::LuaState(lua_State* thread) : running_(thread), random_(TickClock::ticks()) {
  next_ = lua_getallocf(thread, &next_context_);
  lua_rawgeti(thread, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  main_ = lua_tothread(thread, -1);
  lua_pop(thread, 1);
  clock_.start();
  sampler_.configure();
  program_ran_ = TickClock::ticks();

  std::fill(std::begin(types_), std::end(types_), telltale_symbol("array"));
  for (int tag = LUA_TSTRING; tag < LUA_NUMTYPES; ++tag) {
    types_[tag] = telltale_symbol(lua_typename(thread, tag));
  }
  types_[LUA_NUMTYPES] = telltale_symbol("upvalue");
  types_[LUA_NUMTYPES + 1] = telltale_symbol("prototype");
  const unsigned number = lua_states.fetch_add(1, std::memory_order_relaxed) + 1;
  space_ = telltale_symbol(ring::Text<24>::of("state ", number).c_str());
  used_ =
      1024 * static_cast<std::uint64_t>(lua_gc(thread, LUA_GCCOUNT)) + lua_gc(thread, LUA_GCCOUNTB);
}

LuaState* LuaState::of(lua_State* thread) {
  void* context = nullptr;
  return lua_getallocf(thread, &context) == allocate ? static_cast<LuaState*>(context) : nullptr;
}

void LuaState::attach(lua_State* thread) {
  if (lua_checkstack(thread, 4) == 0) return;
  const bool recorded = lua_getfield(thread, LUA_REGISTRYINDEX, anchor_key) != LUA_TNIL;
  lua_pop(thread, 1);
  void* memory = recorded ? nullptr : std::malloc(sizeof(LuaState));
  if (memory == nullptr) return;
  auto* probe = new (memory) LuaState(thread);
  lua_setallocf(thread, allocate, probe);
  announce("lua");
  probe->report_sizes();
  // Without a count hook, Lua does not note its place before it makes a table. It need never fire.
  if (probe->sampler_.wants_any() && lua_gethook(thread) == nullptr) {
    lua_sethook(thread, hook, LUA_MASKCALL | LUA_MASKRET | LUA_MASKCOUNT, INT_MAX);
  }
  probe->plant_sentinel(thread);
}

void* LuaState::allocate(void* context, void* old, std::size_t old_size, std::size_t size) {
  LuaState& probe = *static_cast<LuaState*>(context);
  if (size == 0) {
    const lua_Alloc next = probe.next_;
    void* const next_context = probe.next_context_;
    if (old != nullptr) probe.note_free(old, old_size);
    if (is_block_of(old, probe.main_)) {  // The state's last act.
      probe.used_ = 0;
      probe.report_sizes();
      std::free(&probe);
    }
    return next(next_context, old, old_size, 0);
  }

  // The collector resizes some tables of its own, but makes no objects.
  if (old == nullptr) probe.note_program_ran();
  const bool sampled = probe.sampler_.wants(probe.random_, size) && telltale_heap_alloc_enabled();
  const std::uint32_t stack = sampled ? probe.capture_stack(old) : 0;
  if (old != nullptr) telltale_heap_free(old);
  void* block = probe.next_(probe.next_context_, old, old_size, size);
  if (block == nullptr) {
    if (old != nullptr) telltale_heap_alloc(old, old_size, probe.types_[0], 0, 0);
    return nullptr;
  }
  // For a new block, `old_size` is the tag of the object that it will be.
  const std::size_t tag = old == nullptr && old_size < std::size(probe.types_) ? old_size : 0;
  telltale_heap_alloc(block, size, probe.types_[tag], 0, stack);
  probe.used_ += size - (old != nullptr ? old_size : 0);
  lua_allocated.fetch_add(size, std::memory_order_relaxed);
  return block;
}

void LuaState::note_free(void* block, std::size_t size) {
  telltale_heap_free(block);
  used_ -= std::min<std::uint64_t>(size, used_);
  if (is_block_of(block, running_)) running_ = main_;
  if (step_depth_ != 0) {
    freed_in_cycle_ += size;
    return;
  }
  ++frees_in_a_row_;
  freed_in_row_ += size;
  last_free_ = TickClock::ticks();
}

std::uint32_t LuaState::capture_stack(const void* resized) const {
  std::array<std::uint64_t, deepest_lua_frame> frames{};
  std::size_t count = 0;
  const bool resizing_stack = is_stack_of(resized, running_);
  lua_Debug frame;
  for (int level = 0;
       !resizing_stack && level < deepest_lua_frame && lua_getstack(running_, level, &frame) != 0;
       ++level) {
    lua_getinfo(running_, "Sl", &frame);
    if (frame.currentline < 0) continue;
    const char* file = *frame.source == '@' ? frame.source + 1 : frame.short_src;
    frames[count++] = telltale_symbol(ring::Text<512>::of(file, ":", frame.currentline).c_str());
  }
  if (count == 0) frames[count++] = telltale_symbol(resizing_stack ? "[stack]" : "[C]");
  return telltale_stack(frames.data(), count, false);
}

void LuaState::hook(lua_State* thread, lua_Debug* /*event*/) {
  if (LuaState* probe = of(thread)) {
    probe->running_ = thread;
    probe->note_program_ran();
  }
}

/// The collector runs straight after an allocation or a call. So a sweep's pause began when the
/// program was last seen, and ended with its last free.
void LuaState::note_program_ran() {
  if (step_depth_ != 0 || closing_) return;
  if (frees_in_a_row_ >= least_sweep) {
    const TickClock::Reading now = clock_.read();
    const std::int64_t start = now.time_at(program_ran_);
    telltale_gc_pause_at(start, now.time_at(last_free_) - start, TELLTALE_GC_THREAD,
                         telltale_symbol("sweep"), true);
    begin_cycle(start, used_ + freed_in_row_);
    freed_in_cycle_ += freed_in_row_;
  }
  frees_in_a_row_ = 0;
  freed_in_row_ = 0;
  program_ran_ = TickClock::ticks();
}

void LuaState::begin_step(const char* cause) {
  note_program_ran();
  if (step_depth_++ != 0) return;
  step_start_ = telltale_now();
  step_cause_ = cause;
  begin_cycle(step_start_, used_);
}

void LuaState::end_step() {
  if (--step_depth_ != 0) return;
  telltale_gc_pause_at(step_start_, telltale_now() - step_start_, TELLTALE_GC_THREAD,
                       telltale_symbol(step_cause_), false);
  frees_in_a_row_ = 0;
  note_program_ran();
}

/// Closing a state finalizes everything, newest first. The anchor is newer than the sentinel and is
/// kept alive, so its finalizer tells a close from the end of a cycle.
void LuaState::plant_sentinel(lua_State* thread) {
  push_finalized(thread, this, finalize_sentinel);
  push_finalized(thread, this, finalize_anchor);
  lua_setfield(thread, LUA_REGISTRYINDEX, anchor_key);
  lua_pop(thread, 1);
}

int LuaState::finalize_anchor(lua_State* thread) {
  LuaState* probe = finalizers_probe(thread);
  lua_getfield(thread, LUA_REGISTRYINDEX, anchor_key);
  if (lua_rawequal(thread, 1, -1) != 0) {
    probe->report_sizes();
    probe->closing_ = true;
  }
  return 0;
}

int LuaState::finalize_sentinel(lua_State* thread) {
  LuaState* probe = finalizers_probe(thread);
  if (probe->closing_) return 0;
  probe->end_cycle();
  probe->plant_sentinel(thread);
  return 0;
}

void LuaState::begin_cycle(std::int64_t time, std::uint64_t used) {
  if (cycle_start_ != 0) return;
  cycle_start_ = time;
  telltale_gc_heap_at(time, space_, used, 0, 0);
}

void LuaState::end_cycle() {
  // A finalizer runs only inside the collector, so this is a pause even if nothing was freed.
  frees_in_a_row_ += least_sweep;
  last_free_ = TickClock::ticks();
  note_program_ran();
  const std::int64_t now = telltale_now();
  const std::int64_t start = cycle_start_ != 0 ? cycle_start_ : now;
  telltale_gc_collection_at(start, now - start, 0, TELLTALE_GC_FULL, used_ + freed_in_cycle_, used_,
                            0);
  cycle_start_ = 0;
  freed_in_cycle_ = 0;
  report_sizes();
}

void LuaState::report_sizes() const {
  telltale_gc_heap(space_, used_, 0, 0);
  telltale_gc_allocated(lua_allocated.load(std::memory_order_relaxed));
}

}  // namespace telltale::probe

int luaopen_telltale(lua_State* state) {
  telltale::probe::LuaState::attach(state);
  return 0;
}

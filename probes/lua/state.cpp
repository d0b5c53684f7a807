#include "lua/state.hpp"

#include <pthread.h>
#include <sys/single_threaded.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <new>

#include "ledger.hpp"
#include "lua/snapshot.hpp"
#include "telltale/heap.h"
#include "telltale/lua.h"

namespace telltale::probe {
namespace {

constexpr auto unordered = std::memory_order_relaxed;
/// A pause is found at most this many instructions after its end.
constexpr int instructions_between_hooks = 64;

constinit StackSampler lua_sampler;
/// Symbols, by the tag that the allocator is given.
constinit std::array<std::uint32_t, LUA_NUMTYPES + 2> lua_types{};

struct LuaThread {
  LuaState* latest = nullptr;
  std::uint64_t random = 0;
};
/// Its address names the thread.
TELLTALE_PROBE_THREAD_LOCAL LuaThread lua_thread;

void prepare_lua_probe() {
  lua_sampler.configure();
  ledger.configure(lua_sampler.interval());
  lua_types.fill(telltale_symbol("array"));
  int tag = LUA_TSTRING;
  for (const char* name :
       {"string", "table", "function", "userdata", "thread", "upvalue", "prototype"}) {
    lua_types[tag++] = telltale_symbol(name);
  }
  announce("lua");
}

bool is_block_of(const void* block, const lua_State* thread) {
  return thread != nullptr && block == lua_getextraspace(const_cast<lua_State*>(thread));
}

lua_State* main_thread_of(lua_State* thread) {
  lua_rawgeti(thread, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  lua_State* main = lua_tothread(thread, -1);
  lua_pop(thread, 1);
  return main;
}

void declare_strangers() {
  static constinit std::atomic<bool> declared{false};
  if (declared.load(unordered) || declared.exchange(true, unordered)) return;
  telltale_set_property("coverage.lower_bound.gc.pause:threads",
                        "Another thread used a Lua state's allocator, and its collector was not "
                        "recorded\nadvice=Call luaopen_telltale for each state");
}

[[gnu::destructor]] void report_lua_at_exit() { LuaState::report_at_exit(); }

}  // namespace

LuaState::LuaState(lua_State* thread, lua_State* main)
    : registry_(lua_topointer(thread, LUA_REGISTRYINDEX)), main_(main), running_(thread) {
  next_ = lua_getallocf(thread, &next_context_);
  if (const LuaState* lender = of(thread)) {
    next_ = lender->next_;
    next_context_ = lender->next_context_;
  }
  const LuaGlobals* globals = LuaGlobals::of(main);
  void* memory = globals != nullptr ? std::malloc(sizeof(LuaCollector)) : nullptr;
  if (memory != nullptr) {
    collector_ = new (memory) LuaCollector(thread, *globals, hook);
  } else {
    telltale_set_property("coverage.unseen.gc",
                          "This Lua's collector is not laid out as in the releases of 5.4");
  }
}

LuaState* LuaState::of(lua_State* thread) {
  void* context = nullptr;
  return lua_getallocf(thread, &context) == allocate ? static_cast<LuaState*>(context) : nullptr;
}

void LuaState::attach(lua_State* thread) {
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  if (lua_checkstack(thread, 4) == 0) return;
  const bool recorded = lua_rawgetp(thread, LUA_REGISTRYINDEX, &once) != LUA_TNIL;
  lua_pop(thread, 1);
  if (recorded) return;
  // Its finalizer runs as the state closes, when all that the registry leads to is still there.
  lua_newuserdatauv(thread, 0, 0);
  lua_createtable(thread, 0, 1);
  lua_pushcfunction(thread, on_close);
  lua_setfield(thread, -2, "__gc");
  lua_setmetatable(thread, -2);
  lua_rawsetp(thread, LUA_REGISTRYINDEX, &once);
  void* memory = std::malloc(sizeof(LuaState));
  if (memory == nullptr) return;

  pthread_once(&once, prepare_lua_probe);
  lua_thread.random += TickClock::ticks();
  auto* probe = new (memory) LuaState(thread, main_thread_of(thread));
  probe->become_owner(thread);
  lua_setallocf(thread, allocate, probe);
  if (lua_sampler.wants_any() && lua_gethook(thread) == nullptr) {
    lua_sethook(thread, hook, LUA_MASKCALL | LUA_MASKRET | LUA_MASKCOUNT,
                instructions_between_hooks);
  }
}

void LuaState::become_owner(lua_State* thread) {
  lua_thread.latest = this;
  owner_.store(&lua_thread, unordered);
  running_.store(thread, unordered);
}

bool LuaState::is_owner() const { return owner_.load(unordered) == &lua_thread; }

LuaCollector* LuaState::enter(lua_State* thread) {
  // A state that has only borrowed the allocator has another registry.
  const void* registry = lua_topointer(thread, LUA_REGISTRYINDEX);
  const auto is_its = [&](const LuaState* probe) {
    return probe != nullptr && probe->registry_ == registry &&
           probe->main_.load(unordered) != nullptr;
  };
  // The first also finds a state whose allocator the program has since wrapped.
  LuaState* probe = is_its(lua_thread.latest) ? lua_thread.latest : of(thread);
  if (!is_its(probe)) return nullptr;
  probe->become_owner(thread);
  return probe->collector_;
}

void LuaState::hook(lua_State* thread, lua_Debug* event) {
  LuaCollector* const collector = enter(thread);
  if (collector == nullptr) return;
  collector->see_hook(thread, event);
  lua_thread.latest->see_hook(thread, event);
}

// A script's locals are gone by the time that its state closes, so its heap is taken as it returns.
void LuaState::see_hook(lua_State* thread, lua_Debug* event) {
  has_final_snapshot_ = false;
  if (event->event == LUA_HOOKCOUNT && telltale_take_heap_request()) record_lua_heap(thread);
  if (event->event != LUA_HOOKRET || thread != main_.load(unordered) ||
      !is_end_of_script(thread, event))
    return;
  // A host may run many scripts, and must not spend its time on this.
  const std::int64_t start = telltale_now();
  if (start < next_unasked_snapshot_) return;
  record_lua_heap(thread);
  has_final_snapshot_ = true;
  next_unasked_snapshot_ = start + 20 * (telltale_now() - start);
}

int LuaState::on_close(lua_State* thread) {
  LuaState* const probe = of(thread);
  if (probe != nullptr && !probe->has_final_snapshot_) record_lua_heap(thread);
  return 0;
}

void* LuaState::allocate(void* context, void* old, std::size_t old_size, std::size_t size) {
  LuaState& probe = *static_cast<LuaState*>(context);
  if (size != 0) return probe.resize(old, old_size, size);
  if (old != nullptr) probe.note_free(old);
  return probe.next_(probe.next_context_, old, old_size, 0);
}

void* LuaState::resize(void* old, std::size_t old_size, std::size_t size) {
  // For a new block, `old_size` is the tag of the object that it will be.
  const std::size_t tag = old == nullptr && old_size < lua_types.size() ? old_size : 0;
  const bool own = is_owner();
  if (!own) declare_strangers();
  const LuaPlace place{running_.load(unordered), old};
  const bool is_programs = own && collector_ != nullptr && collector_->see_request(place, tag != 0);
  std::uint32_t stack = 0;
  if (lua_sampler.wants(lua_thread.random, size) && telltale_heap_alloc_enabled()) {
    const std::uint64_t stranger = own ? 0 : telltale_symbol("[another thread]");
    stack = own ? place.capture_stack() : telltale_stack(&stranger, 1, false);
  }

  // Once the allocator has moved a block, another thread may record the old address as its own. So
  // where there are others the free comes first, and a failure has to take it back.
  const bool frees_first = old != nullptr && __libc_single_threaded == 0;
  if (frees_first) telltale_heap_free(old);
  void* block = next_(next_context_, old, old_size, size);
  if (block == nullptr) {
    if (frees_first) telltale_heap_alloc(old, old_size, lua_types[0], 0, 0);
    if (is_programs) collector_->see_failure(place.thread);
    return nullptr;
  }
  if (old != nullptr) {
    ledger.remove(old);
    if (!frees_first) telltale_heap_free(old);
  }
  telltale_heap_alloc(block, size, lua_types[tag], 0, stack);
  if (stack != 0) ledger.add(block, size, stack, lua_thread.random);
  count_lua_allocation(size);
  if (is_programs) {
    const auto growth = static_cast<std::ptrdiff_t>(size - (old != nullptr ? old_size : 0));
    collector_->see_allocation(place, growth, tag == LUA_TSTRING);
  }
  return block;
}

void LuaState::note_free(void* block) {
  ledger.remove(block);
  telltale_heap_free(block);
  lua_State* const main = main_.load(unordered);
  if (is_block_of(block, main)) {  // The state's last act.
    owner_.store(nullptr, unordered);
    main_.store(nullptr, unordered);
    running_.store(nullptr, unordered);
    if (collector_ != nullptr) collector_->report_closed();
    std::free(collector_);
    collector_ = nullptr;
    return;
  }
  if (is_block_of(block, running_.load(unordered))) running_.store(main, unordered);
  if (is_owner() && collector_ != nullptr) collector_->see_free();
}

void LuaState::report_at_exit() {
  LuaState* probe = lua_thread.latest;
  if (probe != nullptr && probe->is_owner() && probe->collector_ != nullptr) {
    probe->collector_->report_at_exit(probe->running_.load(unordered));
    if (!probe->has_final_snapshot_) record_lua_heap(probe->running_.load(unordered));
  }
}

}  // namespace telltale::probe

int luaopen_telltale(lua_State* state) {
  telltale::probe::LuaState::attach(state);
  return 0;
}

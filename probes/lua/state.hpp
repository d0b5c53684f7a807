// The heap domain for one Lua 5.4 state. Its allocator gives allocations, with their types, and
// frees. A hook gives the running coroutine, and makes Lua keep its line numbers up to date.
//
// A module may take the allocator for states of its own, on other threads, and keep it after this
// state has closed. So this object is never freed, and the state itself is looked into only by the
// thread that last ran it.
#pragma once

#include <atomic>
#include <cstddef>

#include "lua/collector.hpp"

namespace telltale::probe {

class LuaState {
 public:
  static void attach(lua_State* thread);
  /// For the thread that is running `thread`. Null if its collector is not being recorded.
  static LuaCollector* enter(lua_State* thread);
  /// For the state that this thread last ran: os.exit leaves without closing it.
  static void report_at_exit();

 private:
  LuaState(lua_State* thread, lua_State* main);

  static LuaState* of(lua_State* thread);
  static void* allocate(void* context, void* old, std::size_t old_size, std::size_t size);
  static void hook(lua_State* thread, lua_Debug* event);

  static int on_close(lua_State* thread);
  void see_hook(lua_State* thread, lua_Debug* event);
  void become_owner(lua_State* thread);
  [[nodiscard]] bool is_owner() const;
  void* resize(void* old, std::size_t old_size, std::size_t size);
  void note_free(void* block);

  lua_Alloc next_ = nullptr;
  void* next_context_ = nullptr;
  const void* registry_;
  // Relaxed: whoever hands a state to another thread orders all that the state holds. A stranger's
  // thread only compares these with its own addresses.
  std::atomic<const void*> owner_{nullptr};
  std::atomic<lua_State*> main_;  ///< Null once it has closed.
  std::atomic<lua_State*> running_;
  LuaCollector* collector_ = nullptr;

  // For the owner.
  bool has_final_snapshot_ = false;  ///< No Lua code has run since the last one.
  std::int64_t next_unasked_snapshot_ = 0;
};

}  // namespace telltale::probe

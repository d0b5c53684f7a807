// Exact pauses for a host that links Lua statically, with -Wl,--wrap=luaC_step. The linker takes
// this file from the library only when that option asks for it.
#include "lua/state.hpp"

extern "C" void __real_luaC_step(lua_State* thread);

// Lua runs finalizers in protected calls, so no error leaves a step by longjmp.
extern "C" void __wrap_luaC_step(lua_State* thread) {
  auto* collector = telltale::probe::LuaState::enter(thread);
  if (collector != nullptr)
    collector->begin_step(thread, telltale::probe::LuaCollector::Call::step);
  __real_luaC_step(thread);
  if (collector != nullptr) collector->end_step(thread);
}

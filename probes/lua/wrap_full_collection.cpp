// As wrap_step.cpp, for -Wl,--wrap=luaC_fullgc: collections that are asked for, or forced by a
// failed allocation, do not pass through luaC_step.
#include "lua/state.hpp"

extern "C" void __real_luaC_fullgc(lua_State* thread, int emergency);

extern "C" void __wrap_luaC_fullgc(lua_State* thread, int emergency) {
  auto* collector = telltale::probe::LuaState::enter(thread);
  using Call = telltale::probe::LuaCollector::Call;
  if (collector != nullptr)
    collector->begin_step(thread, emergency != 0 ? Call::emergency : Call::full);
  __real_luaC_fullgc(thread, emergency);
  if (collector != nullptr) collector->end_step(thread);
}

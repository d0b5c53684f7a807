// As wrap_step.cpp, for -Wl,--wrap=luaC_fullgc: collections that are asked for, or forced by a
// failed allocation, do not pass through luaC_step.
#include "state.hpp"

extern "C" void __real_luaC_fullgc(lua_State* thread, int emergency);

extern "C" void __wrap_luaC_fullgc(lua_State* thread, int emergency) {
  auto* probe = telltale::probe::LuaState::of(thread);
  if (probe != nullptr) probe->begin_step(emergency != 0 ? "emergency" : "full");
  __real_luaC_fullgc(thread, emergency);
  if (probe != nullptr) probe->end_step();
}

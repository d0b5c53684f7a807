// A snapshot of a Lua state's heap, through Lua's public interface alone.
#pragma once

#include <lua.hpp>

namespace telltale::probe {

/// `thread` is the running one. It makes no Lua object, so the collector does not run meanwhile.
void record_lua_heap(lua_State* thread);

/// For a return hook: whether a script that the interpreter started is returning.
bool is_end_of_script(lua_State* thread, lua_Debug* event);

}  // namespace telltale::probe

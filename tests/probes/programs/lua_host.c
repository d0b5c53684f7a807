/* Embeds Lua, linked for exact pauses, and runs the script that it is given. */
#include "telltale/lua.h"

#include <lauxlib.h>
#include <lualib.h>

int main(int count, char** arguments) {
  lua_State* state = luaL_newstate();
  luaopen_telltale(state);
  luaL_openlibs(state);
  const int failed = count < 2 || luaL_dofile(state, arguments[1]);
  lua_close(state);
  return failed;
}

/* Runs two more Lua states, on threads of their own, with the allocator of a state that is being
 * recorded: one beside that state and one after it has closed. */
#include <lauxlib.h>
#include <lualib.h>
#include <pthread.h>

#include "telltale/lua.h"

static lua_Alloc allocate;
static void* context;

static int work(lua_State* state) {
  luaL_openlibs(state);
  const int failed =
      luaL_dostring(state,
                    "local function deep(n) return n == 0 and {} or (deep(n - 1)) end "
                    "for i = 1, 5000 do coroutine.wrap(deep)(i % 8) end");
  lua_close(state);
  return failed;
}

static void* borrow(void* failed) {
  *(int*)failed |= work(lua_newstate(allocate, context));
  return NULL;
}

int main(void) {
  lua_State* state = luaL_newstate();
  luaopen_telltale(state);
  allocate = lua_getallocf(state, &context);
  int others_failed = 0;
  pthread_t thread;
  pthread_create(&thread, NULL, borrow, &others_failed);
  const int failed = work(state);
  pthread_join(thread, NULL);
  pthread_create(&thread, NULL, borrow, &others_failed);
  pthread_join(thread, NULL);
  return failed || others_failed;
}

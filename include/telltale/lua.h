/* The Lua 5.4 probe, for a program that embeds Lua. Link with libtelltale_lua; docs/probes.md says
 * how to get exact pauses. */
#ifndef TELLTALE_LUA_H
#define TELLTALE_LUA_H

#ifdef __cplusplus
extern "C" {
#endif

struct lua_State;

/* Records `state` until it is closed. Call it once the state exists, directly or as a
 * lua_CFunction; a second call does nothing. Returns 0, and leaves the stack as it was. */
__attribute__((visibility("default"))) int luaopen_telltale(struct lua_State* state);

#ifdef __cplusplus
}
#endif

#endif

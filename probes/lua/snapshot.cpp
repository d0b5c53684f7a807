#include "lua/snapshot.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "telltale/heap.h"

namespace telltale::probe {
namespace {

/// A set of addresses, outside Lua's heap.
class Visited {
 public:
  Visited() = default;
  Visited(const Visited&) = delete;
  Visited& operator=(const Visited&) = delete;
  ~Visited() { std::free(entries_); }

  /// False if there is no memory for one more.
  bool has_room() {
    if (2 * count_ < capacity_) return true;
    const std::size_t larger = std::max<std::size_t>(2 * capacity_, 4096);
    auto* const fresh = static_cast<const void**>(std::calloc(larger, sizeof(void*)));
    if (fresh == nullptr) return false;
    const void** const old = std::exchange(entries_, fresh);
    for (std::size_t i = std::exchange(capacity_, larger); i-- != 0;) {
      if (old[i] != nullptr) place_of(old[i]) = old[i];
    }
    std::free(old);
    return true;
  }
  /// True if it is new.
  bool add(const void* address) {
    const bool is_new = std::exchange(place_of(address), address) == nullptr;
    count_ += is_new ? 1 : 0;
    return is_new;
  }

 private:
  const void*& place_of(const void* address) {
    std::size_t place = reinterpret_cast<std::uintptr_t>(address) * 0x9e3779b97f4a7c15 >> 32;
    while (entries_[place &= capacity_ - 1] != nullptr && entries_[place] != address) ++place;
    return entries_[place];
  }

  const void** entries_ = nullptr;
  std::size_t capacity_ = 0;
  std::size_t count_ = 0;
};

bool is_identifier(const char* text, std::size_t size) {
  const auto is_letter = [](char c) { return c == '_' || ((c | 32) >= 'a' && (c | 32) <= 'z'); };
  return size != 0 && size <= 48 && is_letter(*text) && std::all_of(text, text + size, [&](char c) {
           return is_letter(c) || (c >= '0' && c <= '9');
         });
}

/// What is still to be looked into lies on the thread's own stack, three values for each: the
/// object and, for a table that is half done, its last key and how many entries have been seen.
class HeapWalk {
 public:
  explicit HeapWalk(lua_State* thread) : state_(thread), base_(lua_gettop(thread)) {}

  /// False if some of the heap could not be looked into.
  bool run() {
    if (lua_checkstack(state_, 16) == 0) return false;
    lua_pushglobaltable(state_);
    add_root(".");
    lua_pushvalue(state_, LUA_REGISTRYINDEX);
    add_root("(registry)");
    lua_rawgeti(state_, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
    add_root("(main thread)");
    lua_pushthread(state_);
    add_root("(running coroutine)");
    while (lua_gettop(state_) > base_) look_into_top();
    return is_whole_;
  }

 private:
  /// Few, since what waits makes the program's own stack grow.
  static constexpr int entries_at_a_time = 4;
  /// Past these, keys are more likely data than the names of fields.
  static constexpr lua_Integer most_named_keys = 500;

  /// The address of the value at `index`, or null if it is not an object.
  const void* object_at(int index) {
    const int type = lua_type(state_, index);
    if (type < LUA_TSTRING) return nullptr;
    if (lua_iscfunction(state_, index) != 0) {  // With no upvalue it is only a pointer.
      if (lua_getupvalue(state_, index, 1) == nullptr) return nullptr;
      lua_pop(state_, 1);
    }
    return lua_topointer(state_, index);
  }

  /// By the sizes of Lua 5.4's structures, which it does not tell.
  std::uint64_t size_of_top() {
    const int type = lua_type(state_, -1);
    if (type == LUA_TSTRING) return 25 + lua_rawlen(state_, -1);
    if (type == LUA_TUSERDATA) return 56 + lua_rawlen(state_, -1);
    if (type == LUA_TTHREAD) return 208 + 16 * 45;
    if (type == LUA_TFUNCTION) {
      lua_Debug function{};
      lua_pushvalue(state_, -1);
      lua_getinfo(state_, ">u", &function);
      return 32 + 8 * function.nups;
    }
    std::uint64_t entries = 0;
    for (lua_pushnil(state_); lua_next(state_, -2) != 0; lua_pop(state_, 1)) ++entries;
    const std::uint64_t in_array = std::min<std::uint64_t>(lua_rawlen(state_, -1), entries);
    const auto room_for = [](std::uint64_t count) { return count == 0 ? 0 : std::bit_ceil(count); };
    return 56 + 16 * room_for(in_array) + 24 * room_for(entries - in_array);
  }

  /// Takes the top value. If it is an object not yet seen, states it and leaves it to be looked
  /// into.
  const void* discover() {
    const void* const object = object_at(-1);
    const bool has_room = visited_.has_room() && lua_checkstack(state_, 16) != 0;
    is_whole_ = is_whole_ && has_room;
    if (object == nullptr || !has_room || !visited_.add(object)) {
      lua_pop(state_, 1);
      return has_room ? object : nullptr;
    }
    const int type = lua_type(state_, -1);
    if (types_[type] == 0) types_[type] = telltale_symbol(lua_typename(state_, type));
    telltale_heap_snapshot_object(object, size_of_top(), types_[type], 0);
    if (type == LUA_TSTRING) {
      lua_pop(state_, 1);
    } else {
      lua_pushnil(state_);
      lua_pushinteger(state_, 0);
    }
    return object;
  }

  void add_root(const char* name) {
    if (const void* const target = discover())
      telltale_heap_snapshot_root(target, TELLTALE_HEAP_SCANNED, 0, telltale_symbol(name));
  }

  /// To the top value, which it takes.
  void add_reference(const void* object, std::uint32_t slot, const char* name,
                     const void* key = nullptr) {
    if (const void* const target = discover()) {
      telltale_heap_snapshot_reference(object, slot, name != nullptr ? telltale_symbol(name) : 0,
                                       target, key);
    }
  }

  void look_into_top() {
    const int at = lua_gettop(state_) - 2;
    const void* const object = lua_topointer(state_, at);
    const int type = lua_type(state_, at);
    const bool has_metatable = type == LUA_TTABLE || type == LUA_TUSERDATA;
    if (has_metatable && lua_isnil(state_, at + 1) && lua_getmetatable(state_, at) != 0)
      add_reference(object, 0, "(metatable)");
    if (type == LUA_TTABLE && !look_into_table(at, object)) return;
    if (type == LUA_TTHREAD) look_into_thread(lua_tothread(state_, at), object);
    for (int i = 1; type == LUA_TFUNCTION; ++i) {
      const char* const name = lua_getupvalue(state_, at, i);
      if (name == nullptr) break;
      add_reference(object, i, *name != '\0' ? name : "(upvalue)");
    }
    for (int i = 1; type == LUA_TUSERDATA; ++i) {
      const bool exists = lua_getiuservalue(state_, at, i) != LUA_TNONE;
      add_reference(object, i, "(user value)");
      if (!exists) break;
    }
    lua_rotate(state_, at, -3);
    lua_pop(state_, 3);
  }

  /// Found by a search, as pushing the name could start the collector.
  const char* weak_mode_of(int table) {
    if (lua_getmetatable(state_, table) == 0) return "";
    if (std::exchange(last_metatable_, lua_topointer(state_, -1)) != lua_topointer(state_, -1)) {
      last_mode_ = "";
      for (lua_pushnil(state_); lua_next(state_, -2) != 0; lua_pop(state_, 1)) {
        if (lua_type(state_, -2) == LUA_TSTRING && lua_type(state_, -1) == LUA_TSTRING &&
            std::strcmp(lua_tostring(state_, -2), "__mode") == 0) {
          last_mode_ = lua_tostring(state_, -1);
        }
      }
    }
    lua_pop(state_, 1);
    return last_mode_;
  }

  /// False if it has more entries, which wait for those found so far to be looked into.
  bool look_into_table(int at, const void* table) {
    const char* const mode = weak_mode_of(at);
    const int key = at + 1;
    lua_Integer seen = lua_tointeger(state_, at + 2);
    for (int batch = 0; batch < entries_at_a_time; ++batch) {
      lua_pushvalue(state_, key);
      if (lua_next(state_, at) == 0) return true;
      lua_copy(state_, -2, key);
      lua_remove(state_, -2);
      add_entry(table, key, ++seen, mode);
    }
    lua_pushinteger(state_, seen);
    lua_replace(state_, at + 2);
    return false;
  }

  /// Its value is on top. Strings are never held weakly.
  void add_entry(const void* table, int key, lua_Integer number, const char* mode) {
    const auto slot = static_cast<std::uint32_t>(2 * number);
    const bool is_string = lua_type(state_, key) == LUA_TSTRING;
    const void* const weak_key =
        !is_string && std::strchr(mode, 'k') != nullptr ? object_at(key) : nullptr;
    const lua_Integer index = lua_isinteger(state_, key) != 0 ? lua_tointeger(state_, key) : -1;
    std::size_t size = 0;
    const char* const text = is_string ? lua_tolstring(state_, key, &size) : nullptr;
    const bool holds_others = lua_type(state_, -1) > LUA_TSTRING;
    const bool is_named = holds_others && number <= most_named_keys && is_identifier(text, size);
    if (holds_others && std::strchr(mode, 'v') != nullptr) {
      lua_pop(state_, 1);
    } else if (index >= 0 && index < TELLTALE_HEAP_ELEMENT) {
      add_reference(table, TELLTALE_HEAP_ELEMENT + static_cast<std::uint32_t>(index), nullptr);
    } else {
      add_reference(table, slot, is_named ? text : "[...]", weak_key);
    }
    if (weak_key != nullptr) return;
    lua_pushvalue(state_, key);
    add_reference(table, slot + 1, "(key)");
  }

  void look_into_thread(lua_State* thread, const void* object) {
    if (thread != state_ && lua_checkstack(thread, 2) == 0) return;
    std::uint32_t slot = 0;
    const auto take = [&](const char* name) {
      lua_xmove(thread, state_, 1);
      add_reference(object, ++slot, name);
    };
    lua_Debug frame{};
    int level = 0;
    for (; lua_getstack(thread, level, &frame) != 0; ++level) {
      lua_getinfo(thread, "f", &frame);
      take("(function)");
      // The walk's own values lie in the innermost frame of the running thread.
      const bool is_walks_frame = thread == state_ && level == 0;
      for (const int step : {1, -1}) {
        for (int i = step; const char* name = lua_getlocal(thread, &frame, i); i += step) {
          const bool is_walks = is_walks_frame && step == 1 && *name == '(' && i > base_;
          is_walks ? lua_pop(thread, 1) : take(name);
          if (is_walks) break;
        }
      }
    }
    for (int i = 1; level == 0 && thread != state_ && i <= lua_gettop(thread);
         ++i) {  // It has not started.
      lua_pushvalue(thread, i);
      take("(argument)");
    }
  }

  lua_State* state_;
  int base_;
  Visited visited_;
  std::array<std::uint32_t, LUA_NUMTYPES> types_{};
  const void* last_metatable_ = nullptr;
  const char* last_mode_ = "";
  bool is_whole_ = true;
};

}  // namespace

void record_lua_heap(lua_State* thread) {
  if (!telltale_heap_snapshot_begin_enabled()) return;
  telltale_set_property(
      "coverage.estimated.heap.snapshot_object.size",
      "Sizes in Lua's snapshots are worked out from lengths, and leave out compiled code");
  telltale_heap_snapshot_begin();
  if (!HeapWalk(thread).run()) {
    telltale_set_property("coverage.lower_bound.heap.snapshot_object",
                          "Part of Lua's heap was too deep, or memory too short, for its snapshot");
  }
  telltale_heap_snapshot_end();
}

bool is_end_of_script(lua_State* thread, lua_Debug* event) {
  // Below the script there is only the interpreter's own C function.
  lua_Debug caller;
  if (lua_getstack(thread, 2, &caller) != 0 || lua_getstack(thread, 1, &caller) == 0) return false;
  lua_getinfo(thread, "St", event);
  const bool is_script = std::strcmp(event->what, "main") == 0 || event->istailcall != 0;
  return is_script && std::strcmp(event->source, "=LUA_INIT_5_4") != 0;
}

}  // namespace telltale::probe

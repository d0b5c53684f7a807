#include "lua/frames.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "guest/os/text.hpp"
#include "telltale/telltale.h"

namespace telltale::probe {

/// From 5.4.5, a thread's frames cannot be read while its stack is being resized. Where a thread
/// keeps the stack's address is private, but it is among the first few words.
bool LuaPlace::is_resizing_stack() const {
  std::array<const void*, 12> words{};
  std::memcpy(words.data(), thread, sizeof words);
  return resized != nullptr && std::find(words.begin(), words.end(), resized) != words.end();
}

std::uint32_t LuaPlace::capture_stack() const {
  constexpr int deepest = 32;
  std::array<std::uint64_t, deepest> frames{};
  std::size_t count = 0;
  const bool resizing = is_resizing_stack();
  lua_Debug frame;
  for (int level = 0; !resizing && level < deepest && lua_getstack(thread, level, &frame) != 0;
       ++level) {
    lua_getinfo(thread, "Sl", &frame);
    if (frame.currentline < 0) continue;
    const char* file = *frame.source == '@' ? frame.source + 1 : frame.short_src;
    frames[count++] = telltale_symbol(ring::Text<512>::of(file, ":", frame.currentline).c_str());
  }
  if (count == 0) frames[count++] = telltale_symbol(resizing ? "[stack]" : "[C]");
  return telltale_stack(frames.data(), count, false);
}

bool LuaPlace::is_in_c_function() const {
  lua_Debug frame;
  return !is_resizing_stack() && lua_getstack(thread, 0, &frame) != 0 &&
         lua_getinfo(thread, "S", &frame) != 0 && *frame.what == 'C';
}

}  // namespace telltale::probe

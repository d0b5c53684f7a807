#include "guest/recorder/first_recorder.hpp"

#include "guest/recorder/host.hpp"

extern "C" {
__attribute__((used)) telltale_debug_info telltale_own_debug_info;
extern telltale_debug_info telltale_debug_v1 __attribute__((alias("telltale_own_debug_info")));
}

namespace telltale::recorder {

bool is_bystander() {
  // The compiler would take the two names for one.
  const telltale_debug_info* chosen = &telltale_debug_v1;
  __asm__("" : "+r"(chosen));
  return chosen != &telltale_own_debug_info || first_recorder() != nullptr;
}

void share_own_cursor(bool shared) {
  if (const telltale_functions* const first = first_recorder()) {
    first->share_cursor(own_cursor_offset(), shared);
  }
}

void share_cursor(std::intptr_t offset, bool shared) {
  // A copy that finds no room still works: all its emits go through the library.
  for (std::size_t i = 0; offset != own_cursor_offset() && i < host.other_cursors.size(); ++i) {
    if (!host.other_cursors[i].replace(shared ? 0 : offset, shared ? offset : 0)) continue;
    host.other_cursors_used.raise_to(i + 1);
    return;
  }
}

}  // namespace telltale::recorder

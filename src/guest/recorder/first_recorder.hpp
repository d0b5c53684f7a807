// One recorder in a process. Probes use the shared library. A copy that is linked statically, into
// the program or a plug-in, hands every call to that library if it was loaded first, and makes no
// recording of its own. Copies of different versions do not find each other, and record apart.
#pragma once

#include "telltale/stack.h"
#include "telltale/telltale.h"

/// Where a debugger finds the recording, in a core file too: see share/telltale-gdb.py.
struct telltale_debug_info {
  const void* ring;
  std::uint64_t ring_size;
  const char* ring_path;
  const char* trace_path;
};

// clang-format off
#define TELLTALE_FUNCTIONS(X) \
  X(packed_emit) X(packed_emit_at) X(packed_begin) X(packed_end) X(define) X(enabled) X(emit) \
  X(emit_at) X(begin) X(end) X(move_span) X(start) X(stop) X(recording) X(flush) X(snapshot) \
  X(take_heap_request) \
  X(dump) X(set_property) X(set_kinds) X(reset_kinds) X(get_kinds) X(set_sampling) \
  X(set_threshold) X(set_trigger) X(set_trigger_interval) X(stream_open) X(stream_close) \
  X(stream_enter) X(stream_current) X(stream_switch) X(stream_name) X(symbol_sized) X(stack) \
  X(capture_stack) X(label_symbol) X(move_label) X(meter_open) X(meter_add) X(meter_close)
// clang-format on

/// Its name changes with any change to this struct or to what these functions take.
struct telltale_functions {
  /// The library's own telltale_debug_v1, and the one that the loader chose for that name. They
  /// differ if the program exports a copy, which then gets the library's callers.
  const telltale_debug_info* own_mark;
  const telltale_debug_info* chosen_mark;
  /// Has the library keep another copy's thread-local cursor equal to its own, or cease to.
  void (*share_cursor)(std::intptr_t offset_from_thread_pointer, bool shared);
#define TELLTALE_MEMBER(name) decltype(&telltale_##name) name;
  TELLTALE_FUNCTIONS(TELLTALE_MEMBER)
#undef TELLTALE_MEMBER
};

extern "C" {
TELLTALE_PUBLIC extern telltale_debug_info telltale_debug_v1;
/// This copy's, whichever the name above leads to.
__attribute__((visibility("hidden"))) extern telltale_debug_info telltale_own_debug_info;
/// Only the shared library defines it.
TELLTALE_PUBLIC __attribute__((weak)) extern const telltale_functions telltale_functions_v2;
}

namespace telltale::recorder {

/// Null unless this copy must hand its calls on.
inline const telltale_functions* first_recorder() {
  const telltale_functions* const shared = &telltale_functions_v2;
  const bool defers = shared != nullptr && shared->own_mark != &telltale_own_debug_info &&
                      shared->own_mark == shared->chosen_mark;
  return defers ? shared : nullptr;
}

/// Whether this copy gets no calls, or hands them all on.
bool is_bystander();
/// For a copy that hands its calls on: lets its inline emits use the first recorder's cursors.
void share_own_cursor(bool shared);
void share_cursor(std::intptr_t offset_from_thread_pointer, bool shared);

}  // namespace telltale::recorder

/// The first statement of each public function.
#define TELLTALE_DEFER(name, ...)                                                      \
  if (const telltale_functions* const first_ = ::telltale::recorder::first_recorder()) \
  return first_->name(__VA_ARGS__)

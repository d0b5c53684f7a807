// Which recording, if any, the process is making; and what each thread carries.
#pragma once

#include "guest/os/memory.hpp"
#include "guest/ring/layout.hpp"
#include "telltale/telltale.h"

/// A thread's or a fiber's identity, which outlasts recordings. Its slots are claimed on first use.
struct telltale_stream {
  /// A signal handler that interrupts an emit writes to the next slot along.
  static constexpr std::size_t max_depth = 6;
  using Slots = std::array<telltale::ring::Shared<telltale::ring::Slot*>, max_depth>;

  telltale::ring::Shared<std::uint32_t> generation;  ///< The recording that its slots are in.
  Slots event_slots;
  Slots label_slots;
  telltale::ring::Shared<bool> off;
  telltale::ring::Shared<bool> taken;  ///< For fibers.
  bool is_fiber;
  bool is_task;         ///< A fiber that is not said to leave its thread.
  std::uint16_t index;  ///< Among the fibers.
  std::uint16_t failed_claims;
  telltale::ring::SharedText<telltale::ring::stream_name_size> name;  ///< Empty: the thread's.
};

namespace telltale::recorder {

struct Recording;

struct ThreadState {
  telltale_stream own;
  telltale_stream* entered;   ///< Null for its own.
  Recording* held;            ///< See places.hpp.
  ring::Shared<pid_t>* hold;  ///< Its entry among the holders of that.
  std::uint64_t random;
  pid_t forking_from;  ///< Not 0 while it is inside fork.
  bool exit_watched;
  bool exiting;
  bool starting;
  bool in_output;  ///< It is writing to the output, which must not be re-entered.

  telltale_stream& stream() { return entered != nullptr ? *entered : own; }
};

// Initial-exec, because the other models may allocate on a thread's first access.
extern __thread ThreadState this_thread __attribute__((tls_model("initial-exec")));

/// What the next emit should do if it finds no recording.
enum class Intent : std::uint8_t {
  read_environment,  ///< The library's constructor has not run yet.
  nothing,
  continue_parent,  ///< A forked child begins its own recording only if it emits.
};

struct HostState {
  /// Never unmapped, so a thread that is overtaken by a stop can go on using it harmlessly.
  ring::Shared<Recording*> recording;
  ring::Shared<Intent> intent;
  ring::Shared<bool> has_forked;
  /// The cursors of the copies that hand their calls to this one, by offset from the thread
  /// pointer.
  ring::Shared<std::size_t> other_cursors_used;
  std::array<ring::Shared<std::intptr_t>, 16> other_cursors;
  ring::KindRules idle_rules;  ///< In force while there is no ring to hold them.
};
extern HostState host;

/// Drops all that a forked child shares with its parent, unless this is the parent.
void leave_parent();

Recording* hold_current_recording();

/// `current_recording` lets go of an earlier recording, which its caller's callers may be using. So
/// whatever calls it, or emits, in the middle of their work does so with one of these, and the
/// thread's hold is afterwards as it was. Use under a Shield.
class NestedCalls {
 public:
  NestedCalls() = default;
  NestedCalls(const NestedCalls&) = delete;
  NestedCalls& operator=(const NestedCalls&) = delete;
  ~NestedCalls();

 private:
  Recording* held_ = this_thread.held;
  ring::Shared<pid_t>* hold_ = std::exchange(this_thread.hold, nullptr);
};

inline Recording* current_recording() {
  // Other fork handlers, and signal handlers, may emit in the child before ours has run.
  if (this_thread.forking_from != 0) leave_parent();
  Recording* const recording = host.recording.load();
  return recording == this_thread.held || recording == nullptr ? recording
                                                               : hold_current_recording();
}

/// The current recording, begun now if `intent` says so. Guest.
Recording* intended_recording();

}  // namespace telltale::recorder

extern "C" TELLTALE_PUBLIC __thread telltale_cursor* telltale_cursor_v1
    __attribute__((tls_model("initial-exec")));

namespace telltale::recorder {

inline std::intptr_t own_cursor_offset() {
  auto address = reinterpret_cast<std::intptr_t>(&telltale_cursor_v1);
  // Else g++ may put the offset's relocation in an instruction that GNU ld cannot rewrite.
  __asm__("" : "+r"(address));
  return address - reinterpret_cast<std::intptr_t>(__builtin_thread_pointer());
}

inline void set_thread_cursor(telltale_cursor* cursor) {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);  // Both pair with this thread's signal handlers' emits.
  __atomic_store_n(&telltale_cursor_v1, cursor, __ATOMIC_RELAXED);
  for (std::size_t i = host.other_cursors_used.get(); i-- != 0;) {
    const std::intptr_t offset = host.other_cursors[i].get();
    auto* const other = static_cast<std::uint8_t*>(__builtin_thread_pointer()) + offset;
    if (offset != 0)
      __atomic_store_n(reinterpret_cast<telltale_cursor**>(other), cursor, __ATOMIC_RELAXED);
  }
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

}  // namespace telltale::recorder

// The records of Go's execution traces, versions 22 to 26.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace telltale::import::go {

// clang-format off
enum class Record : std::uint8_t {
  batch = 1, stacks, stack, strings, string, samples, sample, frequency,
  procs_change, proc_start, proc_stop, proc_steal, proc_status,
  create, create_in_call, start, destroy, destroy_in_call, stop, block, unblock,
  call_begin, call_end, call_end_blocked, status, stop_world, start_world,
  gc_active, gc_begin, gc_end, sweep_active, sweep_begin, sweep_end,
  assist_active, assist_begin, assist_end, heap_alloc, heap_goal,
  label, task_begin, task_end, region_begin, region_end, log,
  switch_to, switch_and_destroy, create_blocked, status_with_stack,
  experimental_batch, sync, clock_snapshot, end_of_generation, first_experimental = 128
};

/// Of those from `procs_change` on that have a time: Go's name, and the arguments after the time.
/// `$` marks the id of a string, and `@` of a stack.
constexpr std::array<std::string_view, 40> timed_records{
    "ProcsChange procs @stack", "ProcStart p p_seq", "ProcStop", "ProcSteal p p_seq m",
    "ProcStatus p status", "GoCreate g @new_stack @stack", "GoCreateSyscall g", "GoStart g g_seq",
    "GoDestroy", "GoDestroySyscall", "GoStop $reason @stack", "GoBlock $reason @stack",
    "GoUnblock g g_seq @stack", "GoSyscallBegin p_seq @stack", "GoSyscallEnd",
    "GoSyscallEndBlocked", "GoStatus g m status", "STWBegin $kind @stack", "STWEnd",
    "GCActive gc_seq", "GCBegin gc_seq @stack", "GCEnd gc_seq", "GCSweepActive p",
    "GCSweepBegin @stack", "GCSweepEnd swept reclaimed", "GCMarkAssistActive g",
    "GCMarkAssistBegin @stack", "GCMarkAssistEnd", "HeapAlloc bytes", "HeapGoal bytes",
    "GoLabel $label", "UserTaskBegin task parent $name @stack", "UserTaskEnd task @stack",
    "UserRegionBegin task $name @stack", "UserRegionEnd task $name @stack",
    "UserLog task $category $message @stack", "GoSwitch g g_seq", "GoSwitchDestroy g g_seq",
    "GoCreateBlocked g @new_stack @stack", "GoStatusStack g m status @stack"};

/// Likewise from `first_experimental` on, under GODEBUG=traceallocfree=1.
constexpr std::array<std::string_view, 9> experimental_records{
    "Span id pages class", "SpanAlloc id pages class", "SpanFree id", "HeapObject id type",
    "HeapObjectAlloc id type", "HeapObjectFree id", "GoroutineStack id size_order",
    "GoroutineStackAlloc id size_order", "GoroutineStackFree id"};
// clang-format on

/// A timed record. Strings have become symbols, and stacks the trace's.
struct Event {
  Record record{};
  std::int64_t time = 0;
  std::uint64_t thread = 0;
  std::array<std::uint64_t, 4> arguments{};
  std::string_view text;       ///< Of its last string.
  std::string_view innermost;  ///< These two are functions of its first stack.
  std::string_view outermost;
};

}  // namespace telltale::import::go

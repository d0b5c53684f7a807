// The background thread that drains full chunks and does the upkeep. A recording works without it:
// writers then do both.
//
// It has a descriptor table of its own. A companion thread stays in the host's table, to print its
// warnings and to outlive it: the last thread of a process runs the host's exit handlers.
#pragma once

#include "guest/recorder/recording.hpp"

namespace telltale::recorder {

/// Allocates, so it is never called on the way to an emit.
void start_drain_thread(Recording& recording);
/// Gives up after a while if the thread is stopped or stuck.
void stop_drain_thread(Recording& recording);
/// Guest.
void wake_drain_thread(Recording& recording);

/// Waking the thread costs a writer microseconds, so it is woken for this many chunks at once.
inline std::int64_t wake_backlog(const Recording& recording) {
  return static_cast<std::int64_t>(recording.ring.pool_size() / 4);
}

}  // namespace telltale::recorder

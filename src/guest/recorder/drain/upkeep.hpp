// What the host does beside emitting: calling the watcher, standing in for it, and the little that
// cannot be done from outside. It has no thread for this, so a writer that has just changed chunk
// does it. All are guests.
#pragma once

#include "guest/recorder/recording.hpp"

namespace telltale::recorder {

/// Does whatever is due, unless another thread is at it. True if that was the watcher's work.
/// `drained` says that the caller has just written to the output.
bool do_upkeep(Recording& recording, bool drained);
/// Calls the watcher, unless it is awake.
void wake_watcher(Recording& recording);

// The rest are under a Shield.

/// Gives the ring and the trace to the watcher, if there is one.
void attach_to_watcher(Recording& recording);
/// Has the watcher look at the ring. False if none will come soon.
bool call_watcher(Recording& recording);

/// Makes the caller the tender for good, so that it can close the trace. False if the last one
/// has not let go within `patience` nanoseconds, and may yet do more.
bool take_over_tending(Recording& recording, std::int64_t patience);

}  // namespace telltale::recorder

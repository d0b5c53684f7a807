// The recorder's only thread, and only for a recording with output callbacks: no other process
// could call them. It does the watcher's work. A recording works without it, as without a watcher.
#pragma once

#include "guest/recorder/recording.hpp"

namespace telltale::recorder {

/// Allocates, so it is never called on the way to an emit.
void start_drain_thread(Recording& recording);
/// Gives up after a while if the thread is stopped or stuck.
void stop_drain_thread(Recording& recording);

}  // namespace telltale::recorder

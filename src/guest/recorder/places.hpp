// Where recordings live. A thread may still be writing to a recording that has ended, or have its
// cursor there, and nothing may wait for it. So a recording's memory is never unmapped; it is used
// again for a later one, once every thread that touched it has moved on or exited.
//
// A thread holds the last recording that it touched, and during NestedCalls the one before. So the
// places number one or two in most programs, however often they start and stop.
#pragma once

#include "guest/recorder/recording.hpp"

namespace telltale::recorder {

/// A new Recording, whose storage has room for `ring_size` bytes or none yet. Null if there is no
/// memory. Under a Shield.
Recording* take_place(std::size_t ring_size);
/// For one that has ended, or was never published.
void give_back_place(Recording& recording);

/// The calling thread no longer points into any recording. Not for a signal handler.
void let_go();
/// Whether a thread other than the caller holds the recording and has not exited.
bool is_held_by_another(const Recording& recording);

}  // namespace telltale::recorder

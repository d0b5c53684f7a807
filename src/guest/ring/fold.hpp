// Finishing the traces of dead processes. Blocks may repeat and the ring is removed last, so a fold
// that is cut short loses nothing and can simply be done again.
#pragma once

#include "guest/ring/layout.hpp"

namespace telltale::ring {

/// Makes the caller the tender of a ring whose host has gone. A watcher that is still at work on it
/// has `patience` nanoseconds to finish.
void take_over(const Ring& ring, std::int64_t patience);

/// Appends what the ring holds and closes the trace, unless it is closed already. 0 or an errno.
int append_ring(const Ring& ring, int trace);

/// Folds the dead rings in `folder` until `budget` nanoseconds have passed.
void fold_dead_rings(const char* folder, std::int64_t budget);

}  // namespace telltale::ring

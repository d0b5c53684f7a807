// The periodic work of a recording. The drain thread does it or, if there is none, a writer that
// has just changed chunk.
#pragma once

#include "guest/recorder/recording.hpp"

namespace telltale::recorder {

/// Does whatever is due, unless another thread is at it. True if anything was. Guest.
bool do_upkeep(Recording& recording);

/// With `Upkeep::in_progress` held. `keep` adds a sync point.
void check_clock(Recording& recording, bool keep);

}  // namespace telltale::recorder

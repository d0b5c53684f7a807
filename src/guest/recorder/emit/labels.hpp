// Labels. Each change is a row in a stream of its own. The labels in force are also held in two
// tables: the process's, which outlives recordings and is inherited by a forked child, and the
// ring's, from which a snapshot or a rotated file starts.
#pragma once

#include "guest/recorder/recording.hpp"

namespace telltale::recorder {

/// Gives a new recording the labels that were set before it.
void carry_labels_in(Recording& recording);

}  // namespace telltale::recorder

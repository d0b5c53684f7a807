// Ring mode's copies of rare events, which outlive the chunks that a flood overwrites.
//
// Every type starts out kept, and so off the inline path. One that uses up its allowance within a
// tick goes back to the inline path until the next, so a flood pays for a few thousand copies in
// each tick and no more.
#pragma once

#include "guest/recorder/emit/emission.hpp"

namespace telltale::recorder {

/// `row` is the last that `slot` committed. Guest.
void keep_copy(Recording& recording, const ring::Slot& slot, const Row& row);

}  // namespace telltale::recorder

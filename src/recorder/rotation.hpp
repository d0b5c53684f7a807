// Rotation. The current file keeps the trace's name, so that a crash or a follower always finds it;
// finished ones become NAME.part-NNNNNN.tell.
#pragma once

#include "recorder/recording.hpp"

namespace telltale::recorder {

/// Any thread.
bool is_too_large(const Recording& recording);
/// For upkeep.
void rotate_if_due(Recording& recording, std::int64_t now);

}  // namespace telltale::recorder

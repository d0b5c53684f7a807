// Rotation. The current file keeps the trace's name, so that a crash or a follower always finds it;
// finished ones become NAME.part-NNNNNN.tell.
#pragma once

#include "guest/recorder/recording.hpp"

namespace telltale::recorder {

/// Any thread.
bool is_too_large(const Recording& recording);
/// For upkeep.
void rotate_if_due(Recording& recording, std::int64_t now);
/// For writers. The drain thread cannot change the host's descriptor table, where a finished file
/// would keep its disk space, and the new one must be opened while the host still has the right to.
void follow_rotation(Recording& recording);

}  // namespace telltale::recorder

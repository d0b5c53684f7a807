#pragma once

#include "guest/recorder/recording.hpp"

namespace telltale::recorder {

/// For a trigger: has a snapshot taken soon, unless one was within the trigger interval. Guest.
void request_snapshot(Recording& recording);

}  // namespace telltale::recorder

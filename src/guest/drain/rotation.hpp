// Giving a recording a new file. The current one keeps the trace's name, so that a crash or a
// follower always finds it; finished ones become NAME.part-NNNNNN.tell. All for the tender.
#pragma once

#include "guest/drain/output.hpp"

namespace telltale::drain {

void rotate_if_due(const Drainer& drainer);
/// Starts the trace again under its name, if that can be done. `deleted` is the current file.
void replace_deleted_file(const Output& deleted);

}  // namespace telltale::drain

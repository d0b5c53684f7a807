// Tells which recordings are one process and one run, and puts them on a time axis, all from their
// catalogues.
#pragma once

#include "trace/load/store.hpp"

namespace telltale::trace {

/// Gives each recording that is new its process and its shift, and all of them their runs.
void place_recordings(Store& store);
/// Works out the bounds of each run, and of the totals, from those of the processes.
void bound_runs(Store& store);

}  // namespace telltale::trace

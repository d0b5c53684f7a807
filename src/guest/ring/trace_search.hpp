#pragma once

#include "guest/ring/layout.hpp"

namespace telltale::ring {

/// Opens the ring's trace for appending, and leaves its name in `found`. It may have been renamed,
/// moved aside, or moved along with a ring that lay beside it. `hint`, if not null, is a file of
/// this recording: it is taken if it is the trace itself, or if that is nowhere else to be found.
/// Fails with ENOENT only if there is no sign of the trace, which does not mean that it is gone.
Descriptor find_trace(const Ring& ring, const char* ring_path, const char* hint, Path& found);

/// Whether the trace is still in the folder where it was begun, under any name.
bool trace_is_in_place(const Ring& ring);

}  // namespace telltale::ring

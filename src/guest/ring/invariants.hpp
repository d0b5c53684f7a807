#pragma once

#include "guest/ring/layout.hpp"

namespace telltale::ring {

/// The first of the invariants in docs/ring.md that the ring breaks, or null. They hold between any
/// two instructions of the host and the watcher, so this is for a ring that nobody is changing:
/// stopped or dead. It is safe on any bytes.
const char* broken_invariant(const Ring& ring);

}  // namespace telltale::ring

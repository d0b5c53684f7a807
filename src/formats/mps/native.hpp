// An MPS that records with Telltale has its own events, mapped as docs/mps.md says, and no `gc`
// domain.
#pragma once

#include <vector>

#include "telltale/reader.hpp"

namespace telltale::import::mps {

/// Scratch traces that hold the `gc` domain of each such process, to be read beside the others.
std::vector<trace::Input> derive_from_native(const trace::Reader& reader);

}  // namespace telltale::import::mps

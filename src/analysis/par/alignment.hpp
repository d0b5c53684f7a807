// Sets processes' clocks by their messages, so that nothing is received before it was sent.
//
// The reader has already placed each process by its sync points. If that leaves no receive early,
// nothing is changed. Otherwise the simplest correction that will do is taken: an offset for each
// process; an offset and a drift; or those and, for clocks that wander, steps forward at the
// receives that would still be early. The lowest rank's clock is the one that others are set by.
#pragma once

#include "analysis/par/traffic.hpp"

namespace telltale::analysis::par {

/// One for each process; none at all if no clock is shown to be wrong.
std::vector<trace::Correction> find_corrections(const trace::Reader& reader,
                                                const Traffic& traffic);

/// Corrects the reader, and with it `traffic`, which was read from it.
void align(trace::Reader& reader, Traffic& traffic);
/// Reads nothing unless several processes have messages or collectives.
void align(trace::Reader& reader, const Progress& progress = {});

}  // namespace telltale::analysis::par

// Sets processes' clocks by their messages, so that nothing is received before it was sent.
//
// The reader has already placed each process by its sync points. If that leaves no receive early,
// nothing is changed. Otherwise the simplest correction that will do is taken: an offset for each
// clock; an offset and a drift; or those and, for clocks that wander, steps forward at the
// receives that would still be early. The lowest rank's clock is the one that others are set by.
#pragma once

#include "model/messages/traffic.hpp"

namespace telltale::model {

/// Corrects the reader, and with it `traffic`, which was read from it.
void align(trace::Reader& reader, Traffic& traffic, Cores cores = {});
/// Reads nothing unless ranks on several clocks have messages or collectives.
void align(trace::Reader& reader, const Progress& progress = {}, Cores cores = {});

}  // namespace telltale::model

// Writing chunks to the output. Any thread may do any of this at any time, under a Shield: a block
// is written before its chunk is marked, and one that is written twice is read once.
#pragma once

#include "recorder/recording.hpp"

namespace telltale::recorder {

/// Writes a full chunk and frees it. False if it was not full, or the output is not to be had.
bool drain_chunk(Recording& recording, std::uint64_t index);

/// Writes all that is committed, in full and open chunks alike. False if a write failed.
bool flush_chunks(Recording& recording);

}  // namespace telltale::recorder

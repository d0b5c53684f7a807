// Writing chunks to the output. Any thread may do any of this at any time, under a Shield: a block
// is written before its chunk is marked, and one that is written twice is read once.
#pragma once

#include "guest/recorder/recording.hpp"

namespace telltale::recorder {

/// Writes a full chunk and frees it. False if it was not full, or the output is not to be had.
bool drain_chunk(Recording& recording, std::uint64_t index);

/// For the drain thread. Drains the pool's full chunks in one lap from the oldest, several to a
/// write, since a write costs the kernel as much as encoding a chunk does. `memory` is for their
/// blocks, and may be empty. Stops early if the file is due to be rotated.
void drain_backlog(Recording& recording, format::Buffer memory);
constexpr std::size_t drain_batch_size = std::size_t{256} << 10;

/// Writes all that is committed, in full and open chunks alike. False if a write failed.
bool flush_chunks(Recording& recording);
/// Only for the streams with these flags.
bool flush_chunks(Recording& recording, std::uint64_t flags);

/// Writes the label changes that are in no file yet, and leaves them to be written again.
void copy_label_changes(const Recording& recording, OutputLease& out);

}  // namespace telltale::recorder

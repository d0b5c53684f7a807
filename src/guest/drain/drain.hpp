// Writing chunks to the output. Anyone may do any of this at any time: a block is written before
// its chunk is marked, and one that is written twice is read once.
#pragma once

#include "guest/drain/output.hpp"

namespace telltale::drain {

/// Whether the chunk is sealed and waiting.
bool is_full(const ring::Ring& ring, std::uint64_t index);
/// Writes a full chunk and frees it. False if it was not full.
bool drain_chunk(Output& out, std::uint64_t index);

/// Drains the pool's full chunks in one lap from the oldest, several to a write, since a write
/// costs the kernel as much as encoding a chunk does. `memory` is for their blocks, and may be
/// empty. Stops early if the file is due to be rotated. False if there was none.
bool drain_backlog(const Drainer& drainer, format::Buffer memory);
constexpr std::size_t drain_batch_size = std::size_t{256} << 10;

/// Waking the watcher costs a writer microseconds, so it is woken for this many chunks at once.
inline std::int64_t wake_backlog(const ring::Ring& ring) {
  return static_cast<std::int64_t>(ring.pool_size() / 4);
}

/// Writes all that is committed, in full and open chunks alike. False if a write failed.
bool flush_chunks(Output& out);
/// Only for the streams with these flags.
bool flush_chunks(Output& out, std::uint64_t flags);

/// Writes the label changes that are in no file yet, and leaves them to be written again.
void copy_label_changes(Output& out);

/// Writes the last blocks of a stream that has ended, so that its slot can be used again.
void write_last_blocks(Output& out, const ring::Slot& slot);

}  // namespace telltale::drain

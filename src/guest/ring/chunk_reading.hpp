// Reading a chunk that its writer may be filling, sealing or reusing, without holding it up.
#pragma once

#include "guest/ring/layout.hpp"

namespace telltale::ring {

/// A chunk as it was at one moment.
struct ChunkReading {
  std::uint64_t index;
  ChunkState state;
  ChunkOwner owner;
  Text<stream_name_size> name;
  Extent filled;
  std::uint64_t flushed_word;
  Extent flushed;

  [[nodiscard]] std::uint64_t end_sequence() const { return owner.first_sequence + filled.count; }
  /// For a block of the rows from `start` on.
  [[nodiscard]] format::StreamState stream_state(Extent start) const {
    return {owner.stream,  owner.flags,  owner.thread, owner.first_sequence + start.count,
            owner.dropped, owner.anchor, name.view()};
  }
};

/// Nothing if the chunk holds no stream's rows.
std::optional<ChunkReading> read_chunk(const Ring& ring, std::uint64_t index);

/// Whether all that was read of the chunk since `reading` is what its writer committed.
bool still_holds(const Ring& ring, const ChunkReading& reading);

/// The rows from `start` on, copied to `buffer`; nothing if the chunk was reused meanwhile.
std::optional<format::Bytes> copy_rows(const Ring& ring, const ChunkReading& reading, Extent start,
                                       format::Buffer buffer);

/// How far the cursor at `position` has filled the chunk, if it is in it.
std::optional<Extent> extent_at(const Ring& ring, const Slot& slot, std::uint64_t index,
                                std::uint64_t position);

}  // namespace telltale::ring

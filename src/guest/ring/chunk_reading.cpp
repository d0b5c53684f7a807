#include "guest/ring/chunk_reading.hpp"

namespace telltale::ring {

std::optional<Extent> extent_at(const Ring& ring, const Slot& slot, std::uint64_t index,
                                std::uint64_t position) {
  const format::Buffer rows = ring.rows(index);
  const auto start =
      static_cast<std::uint64_t>(rows.data() - reinterpret_cast<const std::uint8_t*>(&slot));
  const std::uint64_t bytes = (position & UINT32_MAX) - start;
  const std::uint64_t count = position >> 32;
  if (bytes > rows.size() || count > format::max_block_events) return std::nullopt;
  return Extent{static_cast<std::uint32_t>(bytes), static_cast<std::uint32_t>(count)};
}

std::optional<ChunkReading> read_chunk(const Ring& ring, std::uint64_t index) {
  const Chunk& chunk = ring.chunk(index);
  for (int tries = 0; tries < max_retries; ++tries) {
    // Pairs with the release in open_chunk and the exchange in seal.
    const std::uint64_t word = chunk.state.acquire();
    const ChunkState state = ChunkState::of(word);
    if (state.phase() < Phase::open || state.phase() > Phase::drained) return std::nullopt;

    ChunkReading reading{
        index, state, chunk.owner.get(), chunk.name.get(), state.sealed, chunk.flushed.get(), {}};
    std::optional<Extent> filled = state.sealed;
    if (reading.owner.slot >= ring.slots_used()) {
      filled.reset();
    } else if (state.is_open()) {
      // Pairs with the release in telltale_row_commit. The writer seals a chunk before its cursor
      // leaves it, so if the state still holds below, this position was in this chunk.
      const Slot& slot = ring.slot(reading.owner.slot);
      filled =
          extent_at(ring, slot, index, __atomic_load_n(&slot.cursor.position, __ATOMIC_ACQUIRE));
    }
    before_validating();
    if (chunk.state.get() != word) continue;

    if (!filled || filled->bytes > ring.rows(index).size()) return std::nullopt;
    reading.filled = *filled;
    const ChunkState flushed = ChunkState::of(reading.flushed_word);
    if (flushed.generation == state.generation) {
      // Another flush may have seen more than this reading did.
      reading.flushed = flushed.sealed.bytes <= filled->bytes ? flushed.sealed : *filled;
    }
    return reading;
  }
  return std::nullopt;
}

bool still_holds(const Ring& ring, const ChunkReading& reading) {
  before_validating();
  return ChunkState::of(ring.chunk(reading.index).state.get()).generation ==
         reading.state.generation;
}

std::optional<format::Bytes> copy_rows(const Ring& ring, const ChunkReading& reading, Extent start,
                                       format::Buffer buffer) {
  const std::size_t size = reading.filled.bytes - start.bytes;
  optimistic_copy(buffer.data(), ring.rows(reading.index).data() + start.bytes, size);
  if (!still_holds(ring, reading)) return std::nullopt;
  return buffer.first(size);
}

}  // namespace telltale::ring

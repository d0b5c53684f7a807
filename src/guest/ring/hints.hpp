// Puts right the header's counts of free and full chunks, after a change of chunk was abandoned.
#pragma once

#include "guest/ring/layout.hpp"

namespace telltale::ring {

/// Chunks may change hands during the count, and so make it wrong. So the hints stay in doubt, and
/// the tender counts again at each tick, until a count agrees with them.
inline void recount_hints(const Ring& ring) {
  Header& header = ring.header();
  header.hints_in_doubt.store(0);  // Pairs with the load in tick, as does the store below.
  const std::int64_t hinted_free = header.free_chunks.load();
  const std::int64_t hinted_full = header.backlog.load();
  std::int64_t free = 0;
  std::int64_t full = 0;
  for (std::uint64_t i = 0; i < ring.pool_size(); ++i) {
    const Phase phase = ChunkState::of(ring.chunk(i).state.get()).phase();
    free += phase == Phase::unused || phase == Phase::drained ? 1 : 0;
    full += phase == Phase::full && !ring.ring_mode() ? 1 : 0;
  }
  const bool held_free = header.free_chunks.replace(hinted_free, free);
  const bool held_full = header.backlog.replace(hinted_full, full);
  if (!held_free || !held_full || free != hinted_free || full != hinted_full) {
    header.hints_in_doubt.store(1);
  }
}

}  // namespace telltale::ring

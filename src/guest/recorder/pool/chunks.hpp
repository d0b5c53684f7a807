// How chunks change hands. No step waits: whoever loses an exchange tries another chunk.
//
//   unused ─┐                ┌─ revoking ─┐
//           ├─ opening ─ open ────────────┴─ full ─ draining ─ drained ─┐
//           └──────────────────────────────────┴── (ring mode) ─────────┘
//
// An abandoned claim goes back from `opening` to `unused`.
//
// The functions that take a slot are for its writer.
#pragma once

#include "guest/recorder/recording.hpp"

namespace telltale::recorder {

/// Whether the slot's chunk can take `size` more bytes.
bool has_room(const Recording& recording, ring::Slot& slot, std::size_t size);
/// True if there is plainly no chunk to be had, so an event can be dropped at little cost.
bool is_starved(const Recording& recording, const ring::Slot& slot);

struct ChunkChange {
  bool opened = false;
  bool stalled = false;  ///< The writer had to drain for itself.
};
/// Seals the slot's chunk and opens one with room for `size` bytes, if one can be had. The
/// usual change makes no system call, so a signal handler may interrupt it and never return.
ChunkChange change_chunk(Recording& recording, ring::Slot& slot, std::size_t size,
                         std::uint64_t anchor);
/// Under a Shield.
void seal_chunk(Recording& recording, ring::Slot& slot);

/// Seals the chunks of idle streams while they hold more than half the pool. True if they
/// still do. One thread at a time.
bool revoke_idle_chunks(Recording& recording);

}  // namespace telltale::recorder

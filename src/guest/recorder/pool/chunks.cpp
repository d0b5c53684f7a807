#include "guest/recorder/pool/chunks.hpp"

#include "guest/drain/drain.hpp"
#include "guest/recorder/drain/upkeep.hpp"
#include "guest/ring/chunk_reading.hpp"
#include "guest/ring/hints.hpp"

namespace telltale::recorder {
namespace {

using ring::ChunkState;
using ring::Phase;
using ring::Slot;

std::uint64_t offset_from(const Slot& slot, const std::uint8_t* place) {
  return static_cast<std::uint64_t>(place - reinterpret_cast<const std::uint8_t*>(&slot));
}

void set_limit(Slot& slot, std::uint64_t limit) {
  __atomic_store_n(&slot.cursor.limit, limit, __ATOMIC_RELAXED);
}

std::uint64_t position_of(const Slot& slot) {
  return __atomic_load_n(&slot.cursor.position, __ATOMIC_ACQUIRE);  // See telltale_row_commit.
}

/// Whether the watcher should now be woken.
[[nodiscard]] bool count_full(Recording& recording, std::uint64_t index) {
  return !recording.config.ring_mode && index < recording.ring.pool_size() &&
         recording.header().backlog.add(1) + 1 >= drain::wake_backlog(recording.ring);
}

ChunkState as_opened_by(const ring::Ring& ring, const Slot& slot, ChunkState state) {
  state.sealed = {.bytes = static_cast<std::uint16_t>(ring.index_of(slot)), .count = 0};
  return state.with(Phase::opening);
}

bool reserve_rows(Recording& recording, std::uint64_t index) {
  const ring::Shield shield;
  return recording.storage.reserve(recording.ring.rows(index));
}

void count_overwritten(Recording& recording, const ring::ChunkOwner& owner, ChunkState state) {
  if (owner.flags == 0) recording.header().overwritten.add(state.sealed.count);
  if (owner.slot >= recording.ring.slots_used()) return;
  Slot& slot = recording.ring.slot(owner.slot);
  if (slot.stream.get() == owner.stream) {
    slot.overwritten_through.raise_to(owner.first_sequence + state.sealed.count);
  }
}

/// A stream in want of a chunk.
struct Claimer {
  Slot& slot;
  std::uint64_t anchor;
};

void open_chunk(Recording& recording, Claimer claimer, std::uint64_t index, ChunkState claimed) {
  Slot& slot = claimer.slot;
  ring::Chunk& chunk = recording.ring.chunk(index);
  const format::Buffer rows = recording.ring.rows(index);
  const std::uint64_t number = slot.chunks_opened.get();
  slot.chunks_opened.set(number + 1);
  chunk.owner.set({recording.ring.index_of(slot), slot.stream.get(), slot.flags.get(),
                   slot.thread.get(), number, slot.first_sequence.get(), slot.dropped.get(),
                   claimer.anchor});
  chunk.name.set(slot.name.get().view());
  chunk.flushed.set(claimed.word());
  const std::uint64_t open = claimed.with(Phase::open).word();
  slot.chunk_state.release(open);  // Pairs with settle_abandoned_change.
  // Both pair with the acquire loads in read_chunk.
  __atomic_store_n(&slot.cursor.position, offset_from(slot, rows.data()), __ATOMIC_RELEASE);
  chunk.state.release(open);
  // Pairs with the load in telltale_has_room, after a longjmp: a limit lets an emit write.
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  set_limit(slot, offset_from(slot, rows.data() + rows.size()));
}

bool is_available(const Recording& recording, ChunkState state) {
  return state.phase() == Phase::unused || state.phase() == Phase::drained ||
         (state.phase() == Phase::full && recording.config.ring_mode);
}

bool try_claim(Recording& recording, Claimer claimer, std::uint64_t index) {
  ring::Chunk& chunk = recording.ring.chunk(index);
  const auto state = ChunkState::of(chunk.state.get());
  const bool in_pool = index < recording.ring.pool_size();
  const bool needs_memory = in_pool && state.phase() == Phase::unused;
  if (!is_available(recording, state) || (needs_memory && recording.pool.cannot_grow.get())) {
    return false;
  }
  ChunkState claimed = state;
  ++claimed.generation;
  claimed.sealed = {};
  claimer.slot.chunk_index.set(index);
  const ChunkState opening = as_opened_by(recording.ring, claimer.slot, claimed);
  // Pairs with the exchange in seal or drain_chunk: the last user has done with the rows.
  if (!chunk.state.replace(state.word(), opening.word())) return false;
  if (recording.ring.is_zeroed()) return false;
  if (needs_memory && !reserve_rows(recording, index)) {
    recording.pool.cannot_grow.set(true);
    chunk.state.store(claimed.with(Phase::unused).word());
    return false;
  }
  ring::before_overwriting();
  if (state.phase() == Phase::full) {
    count_overwritten(recording, chunk.owner.get(), state);
  } else if (in_pool) {
    recording.header().free_chunks.subtract(1);
  }
  open_chunk(recording, claimer, index, claimed);
  return true;
}

/// In ring mode another stream's latest two chunks are passed over, so that a busy stream cannot
/// evict a quiet one's history; but no more than a quarter of the pool in each lap.
bool is_spared(Recording& recording, const Slot& claimer, std::uint64_t index) {
  const ring::Chunk& chunk = recording.ring.chunk(index);
  if (index == 0) recording.pool.spared.set(0);
  if (ChunkState::of(chunk.state.get()).phase() != Phase::full) return false;
  const ring::ChunkOwner owner = chunk.owner.get();  // If it is torn, the claim will fail anyway.
  if (owner.stream == claimer.stream.get() || owner.slot >= recording.ring.slots_used()) {
    return false;
  }
  const Slot& slot = recording.ring.slot(owner.slot);
  return slot.stream.get() == owner.stream && owner.number + 2 >= slot.chunks_opened.get() &&
         recording.pool.spared.add(1) < recording.ring.pool_size() / 4;
}

bool claim_from_pool(Recording& recording, Claimer claimer) {
  const bool ring_mode = recording.config.ring_mode;
  const std::uint64_t size = recording.ring.pool_size();
  for (std::uint64_t tried = 0; tried < (ring_mode ? 2 * size : size); ++tried) {
    if (!ring_mode && recording.header().free_chunks.get() <= 0) break;
    const std::uint64_t index = recording.header().hand.add(1) % size;
    if (ring_mode && is_spared(recording, claimer.slot, index) && tried < size) continue;
    if (try_claim(recording, claimer, index)) return true;
  }
  return false;
}

bool drain_chunk(Recording& recording, std::uint64_t index) {
  if (!drain::is_full(recording.ring, index)) return false;
  const DrainTurn turn(recording);
  if (!turn.ok()) return false;
  drain::Output out(turn.drainer());
  // A watcher may yet get at a file that this process cannot.
  const bool reached = out.status() || recording.config.has_callbacks() || !recording.has_watcher();
  return reached && drain::drain_chunk(out, index);
}

/// Writes out a full chunk and takes it. Another writer may take it first, and then has made
/// progress, so this goes on to the next.
bool drain_and_claim(Recording& recording, Claimer claimer, ChunkChange& change) {
  const std::uint64_t size = recording.ring.pool_size();
  // From the newest chunk back: the watcher is at the other end, and these rows are in cache.
  const std::uint64_t hand = recording.header().hand.get();
  for (std::uint64_t back = 1; back <= size && recording.header().backlog.get() > 0; ++back) {
    const std::uint64_t index = (hand + size - back) % size;
    if (!drain::is_full(recording.ring, index)) continue;
    // The output is not to be had, unless another took the chunk first.
    if (!drain_chunk(recording, index)) {
      if (drain::is_full(recording.ring, index)) return false;
      continue;
    }
    change.stalled = true;
    if (try_claim(recording, claimer, index)) return true;
  }
  return false;
}

/// For a slot with no chunk. It can be done again with no harm.
void leave_chunk(Slot& slot) {
  // In this order, so that Slot::emitted never counts the chunk twice.
  __atomic_store_n(&slot.cursor.position, 0, __ATOMIC_RELEASE);
  slot.first_sequence.release(std::max(slot.first_sequence.get(), slot.sealed_through.get()));
}

/// Whether the watcher should now be woken.
[[nodiscard]] bool seal(Recording& recording, Slot& slot) {
  if (slot.chunk_state.get() == 0) return false;
  const std::uint64_t index = slot.chunk_index.get();
  const auto opened = ChunkState::of(slot.chunk_state.get());
  const std::uint64_t position = position_of(slot);
  ChunkState sealed = opened.with(Phase::full);
  sealed.sealed = ring::extent_at(recording.ring, slot, index, position).value_or(ring::Extent{});

  set_limit(slot, 0);
  // Both fail if another thread has revoked the chunk, and then it has sealed it here.
  ring::Shared<std::uint64_t>& state = recording.ring.chunk(index).state;
  const bool is_sealed_here = state.replace(opened.word(), sealed.word()) ||
                              state.replace(opened.with(Phase::revoking).word(), sealed.word());
  const bool wakes = is_sealed_here && count_full(recording, index);
  slot.sealed_through.set(slot.first_sequence.get() + (position >> 32));
  slot.chunk_state.release(0);  // Pairs with settle_abandoned_change.
  leave_chunk(slot);
  return wakes;
}

/// The fences pair with settle_abandoned_change, which this thread runs after a signal handler.
void set_changing(Slot& slot, bool is_changing) {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  slot.is_changing.set(is_changing ? 1 : 0);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/// If a longjmp ended the slot's last change of chunk, this gives back a chunk that it was opening
/// and finishes a seal. A chunk that it had not yet left is as if it had been revoked.
void settle_abandoned_change(Recording& recording, Slot& slot) {
  if (slot.is_changing.get() == 0) return;
  const ring::Shield shield;
  ring::Shared<std::uint64_t>& word = recording.ring.chunk(slot.chunk_index.get()).state;
  ChunkState state = ChunkState::of(word.get());
  if (state.word() == as_opened_by(recording.ring, slot, state).word()) {
    slot.chunk_state.set(0);
    state.sealed = {};
    word.store(state.with(Phase::unused).word());  // Pairs with the exchange in try_claim.
  }
  if (slot.chunk_state.get() == 0) leave_chunk(slot);
  ring::recount_hints(recording.ring);
  set_changing(slot, false);
}

}  // namespace

bool has_room(const Recording& recording, Slot& slot, std::size_t size) {
  const std::uint64_t opened = slot.chunk_state.get();
  const std::uint64_t index = slot.chunk_index.get();
  if (opened == 0 || recording.ring.chunk(index).state.get() != opened) return false;
  const format::Buffer rows = recording.ring.rows(index);
  const std::uint64_t limit = offset_from(slot, rows.data() + rows.size());
  set_limit(slot, limit);  // A revocation meant for an earlier chunk may have cleared it.
  return (position_of(slot) & UINT32_MAX) + size <= limit;
}

bool is_starved(const Recording& recording, const Slot& slot) {
  return !recording.config.ring_mode && !recording.writer_may_drain() &&
         slot.chunk_state.get() == 0 && recording.header().free_chunks.get() <= 0 &&
         !is_available(recording, ChunkState::of(slot.home.state.get()));
}

void seal_chunk(Recording& recording, Slot& slot) {
  settle_abandoned_change(recording, slot);
  if (seal(recording, slot)) wake_watcher(recording);
}

ChunkChange change_chunk(Recording& recording, Slot& slot, std::size_t size, std::uint64_t anchor) {
  settle_abandoned_change(recording, slot);
  // A stream that did not fill its last chunk, or had none, is taken to be quiet.
  const bool quiet = !has_room(recording, slot, 0);
  const std::uint64_t home = recording.ring.home_of(slot);
  const bool fits_home = size <= ring::home_size;
  const Claimer claimer{slot, anchor};
  ChunkChange change;

  set_changing(slot, true);
  const bool wakes = seal(recording, slot);
  change.opened = (quiet && fits_home && try_claim(recording, claimer, home)) ||
                  claim_from_pool(recording, claimer);
  set_changing(slot, false);
  if (wakes) wake_watcher(recording);
  if (change.opened) return change;

  const ring::Shield shield;
  const bool may_drain = recording.writer_may_drain();
  change.opened = (may_drain && drain_and_claim(recording, claimer, change)) ||
                  claim_from_pool(recording, claimer);
  if (!change.opened && fits_home) {
    if (may_drain && drain_chunk(recording, home)) change.stalled = true;
    change.opened = try_claim(recording, claimer, home);
  }
  return change;
}

bool revoke_idle_chunks(Recording& recording) {
  const ring::Ring& ring = recording.ring;
  auto excess = -static_cast<std::int64_t>(ring.pool_size() / 2);
  for (std::uint64_t i = 0; i < ring.pool_size(); ++i) {
    if (ChunkState::of(ring.chunk(i).state.get()).is_open()) ++excess;
  }
  for (std::uint64_t i = 0; i < ring.pool_size() && excess > 0; ++i) {
    const auto reading = ring::read_chunk(ring, i);
    if (!reading || !reading->state.is_open()) continue;
    Slot& slot = ring.slot(reading->owner.slot);
    const std::uint64_t emitted = slot.emitted();
    const ChunkState revoking = reading->state.with(Phase::revoking);
    if (slot.idle_at.exchange(emitted) != emitted ||
        !ring.chunk(i).state.replace(reading->state.word(), revoking.word())) {
      continue;
    }
    // The inline emit has no fence, so this supplies one on its behalf. After it, an emit either
    // shows as busy here, or finds no room and then sees the revocation in has_room.
    set_limit(slot, 0);
    if (!ring::fence_all_threads()) return false;
    if (__atomic_load_n(&slot.cursor.busy, __ATOMIC_ACQUIRE) != 0 ||
        __atomic_load_n(&slot.cursor.limit, __ATOMIC_RELAXED) != 0) {
      continue;
    }
    const auto extent = ring::extent_at(ring, slot, i, position_of(slot));
    if (!extent) continue;
    ChunkState sealed = revoking.with(Phase::full);
    sealed.sealed = *extent;
    if (ring.chunk(i).state.replace(revoking.word(), sealed.word()) && count_full(recording, i)) {
      wake_watcher(recording);
    }
    --excess;
  }
  return excess > 0;
}

}  // namespace telltale::recorder

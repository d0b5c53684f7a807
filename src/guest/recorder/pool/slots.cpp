#include "guest/recorder/pool/slots.hpp"

#include "guest/drain/drain.hpp"
#include "guest/recorder/pool/chunks.hpp"

namespace telltale::recorder {
namespace {

using ring::Slot;
using ring::SlotPhase;

/// Until there are this many slots a new stream gets a new one, which in ring mode keeps the last
/// events of ended streams. From then on ended ones are reused, which bounds memory under churn.
constexpr std::uint64_t reuse_from = 256;

void end_if_gone(Recording& recording, Slot& slot) {
  if (slot.phase.load() != SlotPhase::exiting) return;
  const std::uint64_t stream = slot.stream.get();
  if (ring::thread_lives(static_cast<pid_t>(slot.thread.get())) ||
      !slot.phase.replace(SlotPhase::exiting, SlotPhase::ending)) {
    return;
  }
  if (slot.stream.get() != stream) {  // It was ended and reused while we looked.
    slot.phase.store(SlotPhase::exiting);
    return;
  }
  end_slot(recording, slot);
}

bool write_last_blocks(Recording& recording, Slot& slot) {
  const DrainTurn turn(recording);
  if (!turn.ok()) return false;
  drain::Output out(turn.drainer());
  drain::write_last_blocks(out, slot);
  return true;
}

/// Takes an ended slot for the caller. Its open spans may yet end on other threads, so it is left
/// alone while it has any, unless the caller has no other choice.
bool retire(Recording& recording, Slot& slot, bool with_open_spans) {
  if (slot.phase.get() != SlotPhase::ended || (!with_open_spans && ring::has_open_spans(slot)) ||
      !slot.phase.replace(SlotPhase::ended, SlotPhase::ending)) {
    return false;
  }
  const bool retired = recording.config.ring_mode || write_last_blocks(recording, slot);
  slot.phase.store(retired ? SlotPhase::changing : SlotPhase::ended);
  return retired;
}

Slot* take_free(const Recording& recording) {
  for (std::uint64_t i = recording.ring.slots_used(); i-- != 0;) {
    Slot& slot = recording.ring.slot(i);
    if (slot.phase.get() == SlotPhase::free &&
        slot.phase.replace(SlotPhase::free, SlotPhase::changing)) {
      return &slot;
    }
  }
  return nullptr;
}

Slot* take_ended(Recording& recording, bool with_open_spans) {
  if (!recording.config.ring_mode && !recording.writer_may_drain()) return nullptr;
  const std::uint64_t used = recording.ring.slots_used();
  for (std::uint64_t tried = 0; tried < used; ++tried) {
    Slot& slot = recording.ring.slot(recording.pool.next_slot_to_reuse.add(1) % used);
    end_if_gone(recording, slot);
    if (retire(recording, slot, with_open_spans)) return &slot;
  }
  return nullptr;
}

Slot* take_new(Recording& recording) {
  for (;;) {
    const std::uint64_t used = recording.ring.slots_used();
    if (used == recording.ring.geometry().slot_count) return nullptr;
    Slot& slot = recording.ring.slot(used);
    if (!recording.storage.reserve({reinterpret_cast<std::uint8_t*>(&slot), sizeof slot})) {
      return nullptr;
    }
    if (recording.header().slots_used.replace(used, used + 1) &&
        slot.phase.replace(SlotPhase::free, SlotPhase::changing)) {
      return &slot;
    }
  }
}

void set_up_slot(const Recording& recording, Slot& slot, const SlotRequest& request) {
  ring::before_overwriting();
  slot.stream.set(recording.header().last_stream.add(1) + 1);
  __atomic_store_n(&slot.cursor.busy, 0, __ATOMIC_RELAXED);
  slot.first_sequence.set(0);
  slot.sealed_through.set(0);
  slot.flags.set(request.flags);
  slot.thread.set(request.thread);
  slot.chunks_opened.set(0);
  slot.dropped.set(0);
  slot.overwritten_through.set(0);
  slot.name.set(request.name);
  for (ring::SpanPlace& place : slot.spans.places) place.state.set(0);
  slot.spans.first_free = 0;
  slot.spans.handle_counts = {};
  slot.spans.generation = recording.generation;
  // The count goes on, and the next recording may have this address: no old token matches a new.
  slot.spans.last_token |= (recording.generation << 2 | TELLTALE_PLACE_OPEN) & UINT16_MAX;
  // Pairs with the acquire in Slot::in_use.
  slot.phase.release(request.unwatched ? SlotPhase::exiting : SlotPhase::live);
}

}  // namespace

Slot* claim_slot(Recording& recording, const SlotRequest& request) {
  Slot* slot = take_free(recording);
  if (slot == nullptr && recording.ring.slots_used() >= reuse_from) {
    slot = take_ended(recording, false);
  }
  if (slot == nullptr) slot = take_new(recording);
  if (slot == nullptr) slot = take_ended(recording, true);
  if (slot == nullptr || recording.ring.is_zeroed()) return nullptr;
  set_up_slot(recording, *slot, request);
  return slot;
}

void end_slot(Recording& recording, Slot& slot) {
  seal_chunk(recording, slot);
  slot.phase.store(SlotPhase::ended);
}

void end_exited_slots(Recording& recording) {
  for (std::uint64_t i = 0; i < recording.ring.slots_used(); ++i) {
    end_if_gone(recording, recording.ring.slot(i));
  }
}

}  // namespace telltale::recorder

// How the shadow heap counts the references to each object.
#include <cassert>

#include "analysis/lifetimes/shadow_heap.hpp"

namespace telltale::lifetimes {

Handle ShadowHeap::containing(std::uint64_t address) const {
  auto start = starts_.upper_bound(address);
  if (start == starts_.begin()) return 0;
  --start;
  return address - start->first < at(start->second).birth.latest_size ? start->second : 0;
}

/// The living object at `address`, or 0.
Handle ShadowHeap::use(std::uint64_t address) {
  if (address == 0) return 0;
  Handle handle = addresses_.find(address);
  if (handle == 0 && has_interior_) handle = containing(address);
  if (is(handle, alive)) [[likely]] {
    at(handle).last_use = now_.position;
    // Between checkpoints, a root that is never recorded may have got it from a weak reference.
    if (has_weak_ && (scans_ || atomic_depth_ != 0)) {
      ++at(handle).references;
      lose(handle);
    }
    return handle;
  }
  if (handle == 0) {
    ++findings_.unknown_objects;
  } else {
    add_fault(handle, Fault::Kind::used_after_death, at(handle).stamp.position, now_.position);
  }
  return 0;
}

/// Counts a new reference to the object at `address`. Gives 0 if there is nothing to count.
Handle ShadowHeap::acquire(std::uint64_t address, Handle holder) {
  const Handle handle = use(address);
  if (handle == 0 || !has_graph_) return 0;
  ++at(handle).references;
  if (handle != holder) end_freshness(handle);
  return handle;
}

void ShadowHeap::drop(Handle handle) {
  if (handle == 0) return;
  assert(is(handle, alive) && at(handle).references != 0);
  --at(handle).references;
  stamp_soon(handle);
}

void ShadowHeap::lose(Handle handle) {
  if (!has_heaps_) return drop(handle);
  if (handle != 0) heaps_[at(handle).birth.heap].found.push_back(handle);
}

void ShadowHeap::stamp_soon(Handle handle) {
  if (is(handle, dropped)) return;
  set(handle, dropped);
  dropped_.push_back(handle);
}

void ShadowHeap::end_freshness(Handle handle) {
  if (!is(handle, fresh)) return;
  clear(handle, fresh);
  drop(handle);
}

void ShadowHeap::tell_store(Handle holder, Slot slot, Handle held) {
  if (!tells_stores_ || holder == 0) return;
  observer_.stored(at(holder).birth.serial, slot, at(held).birth.serial);
}

[[gnu::flatten]] void ShadowHeap::set_slot(std::uint64_t object, Slot slot, std::uint64_t target) {
  const Handle holder = use(object);
  if (object == 0) ++findings_.unknown_objects;
  const Handle held = acquire(target, holder);
  lose(holder != 0 ? at(holder).slots.exchange(slot, held) : held);
  if (tells_stores_) tell_store(holder, slot, has_graph_ ? held : addresses_.find(target));
  references_changed();
}

/// An unknown `source`, 0, has only null slots.
void ShadowHeap::copy_slots(Handle source, Slot from, Handle holder, Slot to, std::uint32_t count) {
  Slots& slots = at(holder).slots;
  at(source).slots.gather(from, count, copied_);
  slots.gather(to, count, overwritten_);
  for (const auto& [distance, old] : overwritten_) {
    lose(slots.exchange(to + distance, 0));
    tell_store(holder, to + distance, 0);
  }
  for (const auto& [distance, held] : copied_) {
    slots.exchange(to + distance, held);
    tell_store(holder, to + distance, held);
    ++at(held).references;
    if (held != holder) end_freshness(held);
  }
}

}  // namespace telltale::lifetimes

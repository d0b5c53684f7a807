// An object of the shadow heap, from its allocation until its handle is used again.
#include <algorithm>
#include <cassert>

#include "analysis/lifetimes/shadow_heap.hpp"

namespace telltale::lifetimes {

Handle ShadowHeap::add_handle() {
  if (flags_.size() % chunk_size == 0) chunks_.emplace_back().reserve(chunk_size);
  chunks_.back().emplace_back();
  flags_.push_back(0);
  return static_cast<Handle>(flags_.size() - 1);
}

/// The next unused ones in a circle, so that objects born together lie together. The search is
/// short because at least an eighth are unused, and has no branch because they are scattered.
[[gnu::noinline]] void ShadowHeap::reserve_handles() {
  constexpr std::size_t at_a_time = 256;
  reserved_.resize(std::min(at_a_time, unused_handles_));
  Handle handle = last_reserved_;
  for (std::size_t count = 0; count < reserved_.size();) {
    if (++handle == flags_.size()) handle = 1;
    reserved_[count] = handle;
    count += flags_[handle] == 0 ? 1 : 0;
  }
  last_reserved_ = handle;
  unused_handles_ -= reserved_.size();
  next_reserved_ = 0;
  for (std::size_t i = 0; i < std::min(reserved_.size(), lookahead); ++i) prefetch(reserved_[i]);
}

Handle ShadowHeap::take_handle() {
  if (next_reserved_ == reserved_.size()) {
    if (unused_handles_ <= flags_.size() / 8) return add_handle();
    reserve_handles();
  }
  if (next_reserved_ + lookahead < reserved_.size())
    prefetch(reserved_[next_reserved_ + lookahead]);
  return reserved_[next_reserved_++];
}

void ShadowHeap::allocate(const Birth& birth) {
  const Handle handle = take_handle();
  assert(flags_[handle] == 0);
  place(handle, birth.address);

  Object& object = at(handle);
  object.birth = birth;
  object.birth.serial = ++serial_;
  object.birth.bytes = now_.bytes;
  object.birth.time = now_.time;
  object.birth.handle = handle;
  object.birth.latest_size = birth.size;
  object.birth.heap = current_heap();
  if (birth.counts_as_allocated()) move_now(now_.position, now_.bytes + birth.size);
  object.references = 1;
  object.roots = 0;
  object.stamp = now_;
  object.last_use = 0;
  flags_[handle] = alive;
  ++living_;
  observer_.born(object.birth);

  if (!has_graph_) {
    housekeep();
  } else if (birth.is_permanent()) {
    set(handle, permanent);
  } else if (scans_) {
    heaps_[object.birth.heap].found.push_back(handle);
  } else {
    set(handle, fresh);
  }
  references_changed();
}

void ShadowHeap::place(Handle handle, std::uint64_t address) {
  if (has_interior_) {
    forget_start(handle);
    starts_[address] = handle;
  }
  at(handle).address = address;
  const Handle displaced = addresses_.exchange(address, handle);
  if (displaced == 0) return;
  if (!survey_.imported()) return reclaim(displaced);

  // A file's ids are not memory, so one that is given out again says nothing of its last owner.
  if (is(displaced, dead)) {
    tell_finished(displaced, at(displaced).stamp, std::nullopt);
    return recycle(displaced);
  }
  ++findings_.shared_ids;
  set(displaced, nameless);
}

void ShadowHeap::forget_start(Handle handle) {
  const auto start = starts_.find(at(handle).address);
  if (start != starts_.end() && start->second == handle) starts_.erase(start);
}

void ShadowHeap::reclaim(Handle handle) {
  assert(is(handle, alive) != is(handle, dead) && !is(handle, freed));
  if (has_interior_) forget_start(handle);
  if (is(handle, alive) && has_graph_) {
    // Whether it was reachable is not known until the next shadow collection.
    if (handle >= frees_.size()) frees_.resize(flags_.size());
    frees_[handle] = {now_, at_checkpoint_ ? now_.position : no_deadline};
    if (!at_checkpoint_) freed_early_.push_back(handle);
    set(handle, freed);
    clear(handle, revivable);
    undecided_ = true;
    return;
  }
  Object& object = at(handle);
  if (is(handle, alive)) {
    --living_;
    object.stamp = now_;
    observer_.died(object.birth, now_);
  }
  tell_finished(handle, object.stamp, now_);
  recycle(handle);
}

/// The object died at its stamp, and what it referred to has been seen to.
void ShadowHeap::bury(Handle handle) {
  Object& object = at(handle);
  assert(!is(handle, dead) && living_ != 0 && object.stamp.position <= now_.position);
  object.slots.clear();
  clear(handle, alive);
  --living_;
  if (is(handle, cell)) return recycle(handle);
  if (object.last_use > object.stamp.position) {
    add_fault(handle, Fault::Kind::used_after_death, object.stamp.position, object.last_use);
  }
  if (is(handle, freed)) {
    if (!is(handle, told)) tell_freed(handle, object.stamp.position);
    return recycle(handle);
  }
  observer_.died(object.birth, object.stamp);
  if (is(handle, nameless)) {
    tell_finished(handle, object.stamp, std::nullopt);
    return recycle(handle);
  }
  set(handle, dead);
  if (forgets_dead_) kept_dead_.push_back(handle);
}

/// `reachable_until` is the position of its death, or `still_reachable`.
void ShadowHeap::tell_freed(Handle handle, std::uint64_t reachable_until) {
  const Object& object = at(handle);
  const Free& free = frees_[handle];
  if (reachable_until > free.deadline) {
    add_fault(handle, Fault::Kind::freed_while_reachable, free.moment.position,
              reachable_until == still_reachable ? 0 : reachable_until);
  }
  const Moment& died = reachable_until < free.moment.position ? object.stamp : free.moment;
  observer_.died(object.birth, died);
  tell_finished(handle, died, free.moment);
  set(handle, told);
}

void ShadowHeap::tell_finished(Handle handle, const std::optional<Moment>& died,
                               const std::optional<Moment>& reclaimed) {
  const Object& object = at(handle);
  const std::vector<Collection>& complete = heaps_[object.birth.heap].complete_collections;
  if (died && !complete.empty() && died->position < complete.back().begin) {
    const auto next = std::partition_point(
        complete.begin(), complete.end(),
        [&](const Collection& collection) { return collection.begin < died->position; });
    if (!reclaimed || next->end < reclaimed->position) ++findings_.kept_by_complete_collections;
  }
  observer_.finished({object.birth, object.address, died, reclaimed});
}

void ShadowHeap::recycle(Handle handle) {
  assert(handle != 0 && !is(handle, dropped));
  flags_[handle] = 0;
  if (has_interior_) forget_start(handle);
  if (!object_names_.empty()) object_names_.erase(handle);
  ++unused_handles_;
}

void ShadowHeap::add_fault(Handle handle, Fault::Kind kind, std::uint64_t first,
                           std::uint64_t second) {
  if (is(handle, faulty)) return;
  set(handle, faulty);
  findings_.add({kind, at(handle).birth, first, second});
}

}  // namespace telltale::lifetimes

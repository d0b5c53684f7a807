// What each event does to the shadow heap.
#include "analysis/lifetimes/shadow_heap.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <limits>

namespace telltale::lifetimes {

Slot field_slot(std::uint32_t field) {
  if (field < class_slot) return field;
  throw trace::Error(fmt::format("a store to slot {} is past the limit of 2^31 slots", field));
}

Slot element_slot(std::uint32_t element, std::uint32_t count) {
  if (std::uint64_t{element} + count <= first_element) return first_element + element;
  throw trace::Error(fmt::format("element {} is past the limit of 2^31 slots",
                                 std::uint64_t{element} + count - 1));
}

std::uint32_t slots_from(Slot first, std::uint32_t count) {
  return std::min(count, first_element - first % first_element);
}

ShadowHeap::ShadowHeap(const Survey& survey, Observer& observer, const Tuning& tuning)
    : survey_(survey),
      observer_(observer),
      tuning_(tuning),
      has_graph_(survey.has_graph()),
      scans_(survey.basis == Basis::granular),
      has_weak_(has_graph_ &&
                (survey.start || survey.count<op::StoreWeak, op::StoreEphemeron>() != 0)),
      forgets_dead_(survey.count<op::Free, op::Reclaim>() == 0),
      has_heaps_(scans_ && survey.count<op::Enter>() != 0),
      has_interior_(survey.has_interior),
      tells_stores_(observer.wants_stores()),
      next_interval_(tuning.collection_interval) {
  add_handle();  // No object.
  at_checkpoint_ = has_graph_;
}

void ShadowHeap::apply(const HeapEvent& event) {
  move_now(now_.position + 1, now_.bytes);
  // Streams are merged by ticket first, so times can step back a little.
  now_.time = now_.position == 1 ? event.time : std::max(now_.time, event.time);
  stream_ = event.stream;
  event.pass_to(*this);
}

void ShadowHeap::apply(std::span<const HeapEvent> events) {
  while (!events.empty()) {
    const auto some = events.first(std::min(events.size(), prefetched_events));
    events = events.subspan(some.size());
    prefetch(some);
    for (const HeapEvent& event : some) apply(event);
  }
}

/// From an address to its object is three cache misses in a row. Taking each step for many events
/// at once lets their misses overlap.
void ShadowHeap::prefetch(std::span<const HeapEvent> events) {
  assert(events.size() <= prefetched_events);
  asm volatile("");  // Or GCC may drop the call as having no effect.
  std::array<std::uint64_t, prefetched_events> addresses;
  std::array<const Handle*, prefetched_events> located;
  // Only the subject: a store's target is nearly always new or just used.
  for (std::size_t i = 0; i < events.size(); ++i) {
    addresses_.prefetch(addresses[i] = events[i].subject);
  }
  for (std::size_t i = 0; i < events.size(); ++i) {
    located[i] = addresses_.locate_soon(addresses[i]);
  }
  for (std::size_t i = 0; i < events.size(); ++i) {
    const Handle handle = *located[i];
    if (handle == 0) continue;
    prefetch(handle);
    __builtin_prefetch(&flags_[handle]);
    if (events[i].is<op::Free>() && handle < frees_.size()) __builtin_prefetch(&frees_[handle]);
  }
}

Findings ShadowHeap::finish() {
  if (survey_.basis == Basis::exact && !at_checkpoint_) checkpoint();
  if (has_graph_) collect_at_end();
  if (scans_) findings_.after_last_exact_point = now_.bytes - bytes_at_exact_point_;
  if (!has_graph_) on(op::Exact{});  // Deaths may be reported to the very end.
  for (Handle handle = 1; handle < flags_.size(); ++handle) {
    if (is(handle, dead)) {
      tell_finished(handle, at(handle).stamp, std::nullopt);
    } else if (!is(handle, alive) || is(handle, told | cell)) {
      continue;
    } else if (is(handle, freed)) {
      tell_freed(handle, still_reachable);
    } else {
      findings_.never_referenced += is(handle, fresh) ? 1 : 0;
      tell_finished(handle, std::nullopt, std::nullopt);
    }
  }
  observer_.caught_up(std::numeric_limits<std::uint64_t>::max());
  return findings_;
}

// ---- Events ----

void ShadowHeap::on(const op::Alloc& alloc) { allocate(birth_of(alloc)); }
void ShadowHeap::on(const op::Permanent& birth) { allocate(birth_of(birth)); }

void ShadowHeap::on(const op::Free& free) {
  if (const Handle handle = addresses_.remove(free.address)) {
    reclaim(handle);
  } else if (free.address != 0) {
    ++findings_.unknown_objects;
  }
}

void ShadowHeap::on(const op::Reclaim& range) {
  in_range_.clear();
  addresses_.remove_range(range.start, range.size,
                          [this](Handle handle) { in_range_.push_back(handle); });
  for (std::size_t i = 0; i < in_range_.size(); ++i) {
    if (i + lookahead < in_range_.size()) prefetch(in_range_[i + lookahead]);
    reclaim(in_range_[i]);
  }
}

void ShadowHeap::on(const op::Move& move) {
  if (const Handle handle = addresses_.remove(move.source)) {
    place(handle, move.address);
  } else {
    ++findings_.unknown_objects;
  }
}

void ShadowHeap::on(const op::Resize& resize) {
  const Moment before = now_;
  const std::uint64_t growth = resize.size - std::min(resize.size, resize.source_size);
  now_.bytes += growth;
  on(op::Move{resize.source, resize.address});
  const Handle handle = use(resize.address);
  if (handle == 0) return;
  Birth& birth = at(handle).birth;
  const std::uint64_t old_size = birth.latest_size;
  birth.latest_size += growth - std::min(old_size, resize.source_size + growth - resize.size);
  observer_.resized(birth, old_size, before);
}

void ShadowHeap::on(const op::Death& death) {
  if (has_graph_) return;
  const Handle handle = addresses_.find(death.address);
  if (handle == 0) ++findings_.unknown_objects;
  if (!is(handle, alive)) return;
  Object& object = at(handle);
  const auto age = static_cast<std::int64_t>(now_.bytes - object.birth.bytes);
  object.stamp = now_;
  object.stamp.bytes -= std::clamp(death.late, -static_cast<std::int64_t>(max_allocated), age);
  bury(handle);
}

void ShadowHeap::on(const op::CollectionBegin& /*begin*/) {
  heaps_[current_heap()].collection_began = now_.position;
}

void ShadowHeap::on(const op::CollectionEnd& end) {
  Scan& heap = heaps_[current_heap()];
  const std::optional<std::uint64_t> began = std::exchange(heap.collection_began, std::nullopt);
  if (!end.complete || !began) return;
  heap.complete_collections.push_back({*began, now_.position});
  ++findings_.complete_collections;
}

void ShadowHeap::on(const op::Store& store) {
  set_slot(store.object, has_graph_ ? field_slot(store.slot) : store.slot, store.target);
}

void ShadowHeap::on(const op::StoreElement& store) {
  set_slot(store.object, has_graph_ ? element_slot(store.element) : first_element | store.element,
           store.target);
}

void ShadowHeap::on(const op::StoreClass& store) {
  set_slot(store.object, class_slot, store.target);
}

void ShadowHeap::on(const op::StoreStatic& store) {
  lose(statics_.exchange(store.slot, acquire(store.target)));
  references_changed();
}

void ShadowHeap::on(const op::StoreWeak& store) {
  const Handle holder = use(store.object);
  const Handle held = use(store.target);
  if (has_graph_ && holder != 0) lose(at(holder).slots.exchange(field_slot(store.slot), 0));
  tell_store(holder, store.slot, 0);
  if (has_graph_ && held != 0) {
    set(held, revivable);
    if (holder != 0 && holder != held) end_freshness(held);
  }
  references_changed();
}

void ShadowHeap::on(const op::Copy& copy) {
  const Handle holder = use(copy.object);
  const Handle source = use(copy.source);
  if (has_graph_ && holder != 0 && copy.count != 0) {
    copy_slots(source, element_slot(copy.source_element, copy.count), holder,
               element_slot(copy.element, copy.count), copy.count);
  }
  references_changed();
}

void ShadowHeap::on(const op::Clear& range) {
  const Handle holder = use(range.object);
  if (holder != 0) copy_slots(0, 0, holder, range.slot, slots_from(range.slot, range.count));
  references_changed();
}

void ShadowHeap::on(const op::Name& name) {
  if (name.object == 0) {
    type_names_[name.type].exchange(name.slot, name.name);
  } else if (const Handle handle = addresses_.find(name.object)) {
    object_names_[handle].exchange(name.slot, name.name);
  }
}

void ShadowHeap::on(const op::Enter& enter) {
  if (heaps_.size() == UINT16_MAX) throw trace::Error("a process may have at most 65,534 heaps");
  const auto [known, is_new] = heap_numbers_.try_emplace(enter.heap, heaps_.size());
  if (is_new) heaps_.emplace_back();
  entered_[stream_] = known->second;
}

std::uint16_t ShadowHeap::current_heap() const {
  if (entered_.empty()) return 0;
  const auto entered = entered_.find(stream_);
  return entered != entered_.end() ? entered->second : 0;
}

void ShadowHeap::on(const op::SnapshotReference& reference) {
  if (reference.key != 0) {
    on(op::StoreEphemeron{reference.object, reference.slot, reference.key, reference.target});
  } else {
    set_slot(reference.object, reference.slot, reference.target);
  }
  if (reference.name != 0 && reference.object != 0)
    on(op::Name{reference.object, 0, reference.slot, reference.name});
}

void ShadowHeap::on(const op::SnapshotRoot& root) {
  if (root.sort == TELLTALE_HEAP_STATIC) return on(op::StoreStatic{root.slot, root.target});
  scans_&& root.sort == TELLTALE_HEAP_SCANNED ? on(op::Root{root.target})
                                              : on(op::RootAdd{root.target});
}

void ShadowHeap::on(const op::SnapshotEnd& /*end*/) {
  // What no root leads to is garbage that the host had yet to collect.
  for (Handle handle = 1; handle < flags_.size(); ++handle) end_freshness(handle);
  on(op::AtomicEnd{});
  if (scans_) on(op::Exact{});
}

void ShadowHeap::on(const op::Use& mention) { use(mention.object); }

void ShadowHeap::on(const op::RootAdd& root) {
  if (const Handle handle = acquire(root.target)) {
    ++at(handle).roots;
    set(handle, rooted);
  }
  references_changed();
}

void ShadowHeap::on(const op::RootRemove& root) {
  const Handle handle = use(root.target);
  if (is(handle, rooted)) {
    assert(at(handle).roots != 0);
    if (--at(handle).roots == 0) clear(handle, rooted);
    lose(handle);
  } else if (has_graph_ && handle != 0) {
    ++findings_.unmatched_removals;
  }
  references_changed();
}

void ShadowHeap::on(const op::Root& root) {
  if (const Handle handle = scans_ ? acquire(root.target) : 0)
    heaps_[current_heap()].finding.push_back(handle);
  references_changed();
}

void ShadowHeap::on(const op::Exact& /*point*/) {
  findings_.granularity = std::max(findings_.granularity, now_.bytes - bytes_at_exact_point_);
  bytes_at_exact_point_ = now_.bytes;
  if (!has_graph_) at_checkpoint_ = true;
  if (!scans_) return;
  Scan& scan = heaps_[current_heap()];
  for (const Handle handle : scan.found) drop(handle);
  scan.found.swap(scan.finding);
  scan.finding.clear();
  scan.last_serial = serial_;
  checkpoint();
}

void ShadowHeap::on(const op::AtomicBegin& /*begin*/) {
  ++atomic_depth_;
  references_changed();
}

void ShadowHeap::on(const op::AtomicEnd& /*end*/) {
  if (atomic_depth_ != 0) --atomic_depth_;
  references_changed();
}

void ShadowHeap::references_changed() {
  at_checkpoint_ = false;
  if (survey_.basis == Basis::exact && atomic_depth_ == 0) checkpoint();
}

// ---- Objects ----

Handle ShadowHeap::add_handle() {
  if (flags_.size() % chunk_size == 0) chunks_.emplace_back().reserve(chunk_size);
  chunks_.back().emplace_back();
  flags_.push_back(0);
  return static_cast<Handle>(flags_.size() - 1);
}

/// The next unused one in a circle, so that objects born together lie together. The search is
/// short because at least an eighth are unused.
Handle ShadowHeap::take_handle() {
  if (unused_handles_ <= flags_.size() / 8) return add_handle();
  do {
    if (++last_taken_ == flags_.size()) last_taken_ = 1;
  } while (flags_[last_taken_] != 0);
  --unused_handles_;
  if (last_taken_ + lookahead < flags_.size()) prefetch(last_taken_ + lookahead);
  return last_taken_;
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

// ---- References ----

void ShadowHeap::forget_start(Handle handle) {
  const auto start = starts_.find(at(handle).address);
  if (start != starts_.end() && start->second == handle) starts_.erase(start);
}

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

void ShadowHeap::set_slot(std::uint64_t object, Slot slot, std::uint64_t target) {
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

Findings find_lifetimes(const trace::Reader& reader, const Survey& survey, Observer& observer,
                        const Tuning& tuning, const ProgressReport& progress) {
  ShadowHeap heap(survey, observer, tuning);
  HeapEvents events = survey.read(reader);
  std::uint64_t rounds = 0;
  for (auto some = events.next(); !some.empty(); some = events.next()) {
    heap.apply(some);
    if (progress && ++rounds % 256 == 0) progress(events.progress());
  }
  return heap.finish();
}

}  // namespace telltale::lifetimes

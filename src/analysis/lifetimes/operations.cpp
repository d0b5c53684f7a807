// What each event does to the shadow heap.
#include <fmt/core.h>

#include <algorithm>
#include <cassert>

#include "analysis/lifetimes/shadow_heap.hpp"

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

}  // namespace telltale::lifetimes

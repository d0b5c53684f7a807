// What each event does to the shadow heap.
#include "analysis/lifetimes/shadow_heap.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "telltale/heap.h"

namespace telltale::lifetimes {
namespace {

[[noreturn]] void refuse_slot(const HeapEvent& event) {
  throw trace::Error(fmt::format("a {} of object {:#x} is past the limit of 2^31 slots",
                                 name_of(event.op), event.object));
}

Space space_of(const HeapEvent& event) {
  if (event.op == Op::alloc) return Space::ordinary;
  return event.detail == TELLTALE_HEAP_BOOT ? Space::boot : Space::immortal;
}

}  // namespace

Slot slot_of(const HeapEvent& event) {
  if (event.op == Op::store_class) return class_slot;
  const bool element = event.op == Op::store_element || event.op == Op::copy;
  if (event.slot >= (element ? first_element : class_slot)) refuse_slot(event);
  return static_cast<Slot>(event.slot) + (element ? first_element : 0);
}

ShadowHeap::ShadowHeap(const Survey& survey, Observer& observer, const Tuning& tuning)
    : survey_(survey),
      observer_(observer),
      tuning_(tuning),
      has_graph_(survey.has_graph()),
      scans_(survey.basis == Basis::granular),
      has_weak_(has_graph_ && survey.count(Op::store_weak) != 0),
      forgets_dead_(survey.count(Op::free) + survey.count(Op::reclaim) == 0),
      next_interval_(tuning.collection_interval) {
  add_handle();  // No object.
  at_checkpoint_ = has_graph_;
}

void ShadowHeap::apply(const HeapEvent& event) {
  ++now_.position;
  // Streams are merged by ticket first, so times can step back a little.
  now_.time = now_.position == 1 ? event.time : std::max(now_.time, event.time);
  switch (event.op) {
    // These change no reference.
    case Op::free:
      return free(event.object);
    case Op::reclaim:
      return reclaim_range(event.object, event.size);
    case Op::move:
      return move(event.target, event.object);
    case Op::death:
      return report_death(event.object, static_cast<std::int64_t>(event.detail));
    case Op::collection_begin:
      collection_began_ = now_.position;
      return;
    case Op::collection_end:
      return end_collection(event.detail != 0);
    case Op::use:
      use(event.object);
      return;
    case Op::exact:
      return end_scan();
    case Op::sync:
      return;

    case Op::alloc:
    case Op::permanent:
      allocate(event);
      break;
    case Op::store:
    case Op::store_element:
    case Op::store_class:
      store(event.object, has_graph_ ? slot_of(event) : 0, event.target);
      break;
    case Op::store_static:
      drop(statics_.exchange(event.slot, acquire(event.target)));
      break;
    case Op::store_weak:
      store_weak(event);
      break;
    case Op::copy:
      copy(event);
      break;
    case Op::root_add:
      add_root(event.target);
      break;
    case Op::root_remove:
      remove_root(event.target);
      break;
    case Op::root:
      if (const Handle handle = scans_ ? acquire(event.target) : 0) scanning_.push_back(handle);
      break;
    case Op::atomic_begin:
      ++atomic_depth_;
      break;
    case Op::atomic_end:
      atomic_depth_ -= atomic_depth_ != 0 ? 1 : 0;
      break;
  }
  at_checkpoint_ = false;
  if (survey_.basis == Basis::exact && atomic_depth_ == 0) checkpoint();
}

void ShadowHeap::apply(std::span<const HeapEvent> events) {
  constexpr std::size_t at_a_time = 64;
  while (!events.empty()) {
    const auto some = events.first(std::min(events.size(), at_a_time));
    events = events.subspan(some.size());
    prefetch(some);
    for (const HeapEvent& event : some) apply(event);
  }
}

/// From an address to its object is three cache misses in a row. Taking each step for many events
/// at once lets their misses overlap.
void ShadowHeap::prefetch(std::span<const HeapEvent> events) {
  // A target is nearly always new or just used.
  const auto address_in = [](const HeapEvent& event) {
    return event.op == Op::move || event.object == 0 ? event.target : event.object;
  };
  for (const HeapEvent& event : events) addresses_.prefetch(address_in(event));
  located_.resize(events.size());
  for (std::size_t i = 0; i < events.size(); ++i) {
    __builtin_prefetch(located_[i] = addresses_.locate(address_in(events[i])));
  }
  for (std::size_t i = 0; i < events.size(); ++i) {
    const Handle handle = *located_[i];
    if (handle == 0) continue;
    prefetch(handle);
    __builtin_prefetch(&flags_[handle]);
    if (events[i].op == Op::free && handle < frees_.size()) __builtin_prefetch(&frees_[handle]);
  }
}

Findings ShadowHeap::finish() {
  if (survey_.basis == Basis::exact && !at_checkpoint_) checkpoint();
  if (has_graph_) collect_at_end();
  if (scans_) findings_.after_last_exact_point = now_.bytes - bytes_at_exact_point_;
  if (!has_graph_) end_scan();  // Deaths may be reported to the very end.
  for (Handle handle = 1; handle < flags_.size(); ++handle) {
    if (is(handle, dead)) {
      tell_finished(handle, at(handle).stamp, std::nullopt);
    } else if (!is(handle, alive) || is(handle, told)) {
      continue;
    } else if (is(handle, freed)) {
      tell_freed(handle, still_reachable);
    } else {
      findings_.never_referenced += is(handle, fresh) ? 1 : 0;
      tell_finished(handle, std::nullopt, std::nullopt);
    }
  }
  observer_.caught_up(std::numeric_limits<std::uint64_t>::max());
  findings_.complete_collections = complete_collections_.size();
  return findings_;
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

void ShadowHeap::allocate(const HeapEvent& event) {
  const Handle handle = take_handle();
  place(handle, event.object);

  Object& object = at(handle);
  const Space space = space_of(event);
  object.birth = {.serial = ++serial_,
                  .address = event.object,
                  .size = event.size,
                  .bytes = now_.bytes,
                  .time = now_.time,
                  .type = static_cast<std::uint32_t>(event.type),
                  .site = static_cast<std::uint32_t>(event.site),
                  .stack = static_cast<std::uint32_t>(event.stack),
                  .space = space};
  if (space != Space::boot) now_.bytes += event.size;
  object.references = 1;
  object.roots = 0;
  object.stamp = now_;
  object.last_use = 0;
  flags_[handle] = alive;
  ++living_;
  observer_.born(object.birth);

  if (!has_graph_) return housekeep();
  if (space != Space::ordinary) {
    set(handle, permanent);
  } else if (scans_) {
    scanned_.push_back(handle);
  } else {
    set(handle, fresh);
  }
}

void ShadowHeap::place(Handle handle, std::uint64_t address) {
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

void ShadowHeap::move(std::uint64_t source, std::uint64_t address) {
  if (const Handle handle = addresses_.remove(source)) {
    place(handle, address);
  } else {
    ++findings_.unknown_objects;
  }
}

void ShadowHeap::free(std::uint64_t address) {
  if (const Handle handle = addresses_.remove(address)) {
    reclaim(handle);
  } else if (address != 0) {
    ++findings_.unknown_objects;
  }
}

void ShadowHeap::reclaim_range(std::uint64_t start, std::uint64_t size) {
  addresses_.remove_range(start, size, [this](Handle handle) { work_.push_back(handle); });
  for (std::size_t i = 0; i < work_.size(); ++i) {
    if (i + lookahead < work_.size()) prefetch(work_[i + lookahead]);
    reclaim(work_[i]);
  }
  work_.clear();
}

void ShadowHeap::reclaim(Handle handle) {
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

void ShadowHeap::report_death(std::uint64_t address, std::int64_t late) {
  if (has_graph_) return;
  const Handle handle = addresses_.find(address);
  if (handle == 0) ++findings_.unknown_objects;
  if (!is(handle, alive)) return;
  Object& object = at(handle);
  const auto age = static_cast<std::int64_t>(now_.bytes - object.birth.bytes);
  object.stamp = now_;
  object.stamp.bytes -= std::clamp(late, -static_cast<std::int64_t>(max_allocated), age);
  bury(handle);
}

void ShadowHeap::end_collection(bool complete) {
  if (complete && collection_began_ != 0) {
    complete_collections_.push_back({collection_began_, now_.position});
  }
  collection_began_ = 0;
}

/// The object died at its stamp, and what it referred to has been seen to.
void ShadowHeap::bury(Handle handle) {
  Object& object = at(handle);
  object.slots.clear();
  clear(handle, alive);
  --living_;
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
  if (died && !complete_collections_.empty() &&
      died->position < complete_collections_.back().begin) {
    const auto next = std::partition_point(
        complete_collections_.begin(), complete_collections_.end(),
        [&](const Collection& collection) { return collection.begin < died->position; });
    if (!reclaimed || next->end < reclaimed->position) ++findings_.kept_by_complete_collections;
  }
  const Object& object = at(handle);
  observer_.finished({object.birth, object.address, died, reclaimed});
}

void ShadowHeap::recycle(Handle handle) {
  flags_[handle] = 0;
  ++unused_handles_;
}

void ShadowHeap::add_fault(Handle handle, Fault::Kind kind, std::uint64_t first,
                           std::uint64_t second) {
  if (is(handle, faulty)) return;
  set(handle, faulty);
  findings_.add({kind, at(handle).birth, first, second});
}

// ---- References ----

/// The living object at `address`, or 0.
Handle ShadowHeap::use(std::uint64_t address) {
  if (address == 0) return 0;
  const Handle handle = addresses_.find(address);
  if (is(handle, alive)) [[likely]] {
    at(handle).last_use = now_.position;
    // Between checkpoints, a root that is never recorded may have got it from a weak reference.
    if (has_weak_ && (scans_ || atomic_depth_ != 0)) stamp_soon(handle);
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
  --at(handle).references;
  stamp_soon(handle);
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

void ShadowHeap::store(std::uint64_t object, Slot slot, std::uint64_t target) {
  const Handle holder = use(object);
  if (object == 0) ++findings_.unknown_objects;
  const Handle held = acquire(target, holder);
  drop(holder != 0 ? at(holder).slots.exchange(slot, held) : held);
}

void ShadowHeap::store_weak(const HeapEvent& event) {
  const Handle holder = use(event.object);
  const Handle held = use(event.target);
  if (!has_graph_) return;
  if (holder != 0) drop(at(holder).slots.exchange(slot_of(event), 0));
  if (held == 0) return;
  set(held, revivable);
  if (holder != 0 && holder != held) end_freshness(held);
}

void ShadowHeap::copy(const HeapEvent& event) {
  const Handle holder = use(event.object);
  const Handle source = use(event.target);
  if (!has_graph_ || holder == 0 || event.size == 0) return;
  const Slot first = slot_of(event);
  if (event.size > first_element - event.slot || event.detail > first_element - event.size) {
    refuse_slot(event);
  }
  const auto count = static_cast<std::uint32_t>(event.size);
  Slots& slots = at(holder).slots;
  at(source).slots.gather(first_element + static_cast<Slot>(event.detail), count, copied_);
  slots.gather(first, count, overwritten_);
  for (const auto& [distance, old] : overwritten_) drop(slots.exchange(first + distance, 0));
  for (const auto& [distance, held] : copied_) {
    slots.exchange(first + distance, held);
    ++at(held).references;
    if (held != holder) end_freshness(held);
  }
}

void ShadowHeap::add_root(std::uint64_t address) {
  if (const Handle handle = acquire(address)) {
    ++at(handle).roots;
    set(handle, rooted);
  }
}

void ShadowHeap::remove_root(std::uint64_t address) {
  const Handle handle = use(address);
  if (handle == 0 || !has_graph_) return;
  if (!is(handle, rooted)) {
    ++findings_.unmatched_removals;
    return;
  }
  if (--at(handle).roots == 0) clear(handle, rooted);
  drop(handle);
}

void ShadowHeap::end_scan() {
  findings_.granularity = std::max(findings_.granularity, now_.bytes - bytes_at_exact_point_);
  bytes_at_exact_point_ = now_.bytes;
  serial_at_exact_point_ = serial_;
  if (!has_graph_) at_checkpoint_ = true;
  if (!scans_) return;
  for (const Handle handle : scanned_) drop(handle);
  scanned_.swap(scanning_);
  scanning_.clear();
  checkpoint();
}

Findings find_lifetimes(const trace::Reader& reader, const Survey& survey, Observer& observer,
                        const Tuning& tuning, const ProgressReport& progress) {
  ShadowHeap heap(survey, observer, tuning);
  HeapEvents events(reader, survey.process);
  std::uint64_t rounds = 0;
  for (auto some = events.next(); !some.empty(); some = events.next()) {
    heap.apply(some);
    if (progress && ++rounds % 256 == 0) progress(events.progress());
  }
  return heap.finish();
}

}  // namespace telltale::lifetimes

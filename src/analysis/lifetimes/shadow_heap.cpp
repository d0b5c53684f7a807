// Takes the shadow heap through a process's events.
#include "analysis/lifetimes/shadow_heap.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <limits>

namespace telltale::lifetimes {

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
  std::array<std::pair<Handle, Slot>, prefetched_events> elements;
  std::size_t element_count = 0;
  for (std::size_t i = 0; i < events.size(); ++i) {
    const Handle handle = *located[i];
    if (handle == 0) continue;
    prefetch(handle);
    __builtin_prefetch(&flags_[handle]);
    if (events[i].is<op::Free>() && handle < frees_.size()) __builtin_prefetch(&frees_[handle]);
    if (const auto* store = events[i].as<op::StoreElement>()) {
      elements[element_count++] = {handle, first_element | store->element};
    }
  }
  // An array's element is two more: its entry, and the object that it held.
  for (const auto& [array, slot] : std::span(elements).first(element_count)) {
    at(array).slots.prefetch(slot);
  }
  for (const auto& [array, slot] : std::span(elements).first(element_count)) {
    const Handle held = at(array).slots.find(slot);
    prefetch(held);
    __builtin_prefetch(&flags_[held]);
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

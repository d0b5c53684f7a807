// How the shadow heap finds and dates deaths. Every traversal keeps its own list, so the depth of
// the host's structures does not matter.
#include <algorithm>
#include <cassert>

#include "analysis/lifetimes/shadow_heap.hpp"

namespace telltale::lifetimes {

void ShadowHeap::checkpoint() {
  at_checkpoint_ = true;
  for (const Handle handle : freed_early_) frees_[handle].deadline = now_.position;
  freed_early_.clear();
  if (!dropped_.empty()) kill_unreferenced();
  housekeep();
}

[[gnu::noinline, gnu::flatten]] void ShadowHeap::kill_unreferenced() {
  while (!dropped_.empty()) {
    const Handle handle = dropped_.back();
    dropped_.pop_back();
    assert(is(handle, alive) && is(handle, dropped));
    clear(handle, dropped);
    Object& object = at(handle);
    object.stamp = now_;
    if (object.references != 0 || is(handle, revivable | conditional)) {
      undecided_ = undecided_ || !is(handle, rooted | fresh | permanent);
      continue;
    }
    object.slots.each([this](Slot /*slot*/, Handle held) { drop(held); });
    bury(handle);
  }
}

/// Keeps memory in proportion to the live heap. A collection costs as much as the heap is large,
/// so as many allocations pass between two.
void ShadowHeap::housekeep() {
  if (forgets_dead_) forget_oldest_dead();
  const std::uint64_t cost = living_ + flags_.size() / 16 + 1;
  if (undecided_ && cost <= tuning_.eager_work) {
    tuning_.eager_work -= cost;
  } else if (serial_ - serial_at_housekeeping_ < next_interval_) {
    return;
  }
  catch_up();
}

// These two are out of line, so that the usual checkpoint saves no registers.

[[gnu::noinline]] void ShadowHeap::forget_oldest_dead() {
  while (kept_dead_.size() > tuning_.dead_kept) {
    const Handle handle = kept_dead_.front();
    kept_dead_.pop_front();
    if (kept_dead_.size() > lookahead) prefetch(kept_dead_[lookahead]);
    if (!is(handle, dead)) continue;  // Its address was used again.
    addresses_.remove(at(handle).address);
    tell_finished(handle, at(handle).stamp, std::nullopt);
    recycle(handle);
    findings_.forgot_dead = true;
  }
}

[[gnu::noinline]] void ShadowHeap::catch_up() {
  if (!has_graph_) {
    caught_up_ = now_.bytes - std::min(now_.bytes, survey_.latest_report);
  } else if (undecided_) {
    collect();
  } else if (!sparing_) {
    caught_up_ = now_.bytes;
  }
  observer_.caught_up(caught_up_);
  serial_at_housekeeping_ = serial_;
  next_interval_ = std::max(tuning_.collection_interval, living_ + flags_.size() / 16);
}

[[gnu::flatten]] void ShadowHeap::collect() {
  assert(has_graph_ && to_trace_.empty());
  assert(living_ == static_cast<std::uint64_t>(std::ranges::count_if(
                        flags_, [](unsigned flags) { return (flags & alive) != 0; })));
  ++findings_.shadow_collections;
  undecided_ = false;
  statics_.each([this](std::uint64_t /*slot*/, Handle handle) { reach(handle); });
  for (const Scan& scan : heaps_) {
    for (const Handle handle : scan.found) reach(handle);
    for (const Handle handle : scan.finding) reach(handle);
  }
  for (std::size_t handle = 1, end = flags_.size(); handle < end; ++handle) {
    if (is(handle, rooted | fresh | permanent)) [[unlikely]]
      reach(handle);
  }
  trace_reached([this](Handle handle) {
    if (is(handle, freed) && !is(handle, told)) tell_freed(handle, still_reachable);
    if (is(handle, conditional)) reach_through_ephemerons(handle, false);
  });
  caught_up_ = std::max(caught_up_, spare_revivable());

  condemn_unreached();
  std::sort(by_stamp_.begin(), by_stamp_.end(),
            [](const auto& a, const auto& b) { return a.first > b.first; });
  for (std::size_t i = 0; i < by_stamp_.size(); ++i) {
    if (i + lookahead < by_stamp_.size()) {
      const Handle soon = by_stamp_[i + lookahead].second;
      prefetch(soon);
      if (soon < frees_.size()) __builtin_prefetch(&frees_[soon]);
    }
    if (is(by_stamp_[i].second, condemned)) propagate(by_stamp_[i].second);
  }
}

void ShadowHeap::condemn_unreached() {
  // Garbage is scattered, so a branch here would be mispredicted for most of it.
  unreached_.resize(living_ + 1);
  std::size_t count = 0;
  for (Handle handle = 1; handle < flags_.size(); ++handle) {
    unreached_[count] = handle;
    count += (flags_[handle] & (alive | reached)) == alive ? 1 : 0;
    clear(handle, reached);
  }
  by_stamp_.resize(count);
  for (std::size_t i = 0; i < count; ++i) {
    set(unreached_[i], condemned);
    by_stamp_[i] = {at(unreached_[i]).stamp.position, unreached_[i]};
  }
}

void ShadowHeap::reach(Handle handle) {
  if (is(handle, reached)) return;
  set(handle, reached);
  to_trace_.push_back(handle);
}

template <class Visit>
void ShadowHeap::trace_reached(const Visit& visit) {
  // Breadth first, so that objects can be fetched ahead.
  for (std::size_t next = 0; next < to_trace_.size(); ++next) {
    if (next + lookahead < to_trace_.size()) {
      const Object& soon = at(to_trace_[next + lookahead]);
      __builtin_prefetch(&soon.slots);
      __builtin_prefetch(&soon.stamp);
      __builtin_prefetch(&flags_[to_trace_[next + lookahead]]);
    }
    const Handle handle = to_trace_[next];
    visit(handle);
    at(handle).slots.each([this](Slot /*slot*/, Handle held) { reach(held); });
  }
  to_trace_.clear();
}

/// Puts off judging what only a weak reference could bring back. Returns the bytes before which
/// none of it can have died.
std::uint64_t ShadowHeap::spare_revivable() {
  std::uint64_t earliest = now_.bytes;
  if (!has_weak_) return earliest;
  for (Handle handle = 1; handle < flags_.size(); ++handle) {
    if (is(handle, revivable)) reach(handle);
  }
  sparing_ = !to_trace_.empty();
  trace_reached([&](Handle handle) {
    if (is(handle, conditional)) reach_through_ephemerons(handle, true);
    earliest = std::min(earliest, at(handle).stamp.bytes);
    if (is(handle, freed)) earliest = std::min(earliest, frees_[handle].moment.bytes);
  });
  return earliest;
}

/// Merlin's step. `latest` has the latest stamp of the condemned, so whatever is condemned and can
/// be reached from it lived exactly as long.
void ShadowHeap::propagate(Handle latest) {
  const Moment death = at(latest).stamp;
  clear(latest, condemned | alive);
  to_trace_.push_back(latest);
  while (!to_trace_.empty()) {
    const Handle handle = to_trace_.back();
    to_trace_.pop_back();
    at(handle).stamp = death;
    const auto follow = [&](Slot /*slot*/, Handle held) {
      if (is(held, condemned)) {
        clear(held, condemned | alive);
        to_trace_.push_back(held);
      } else if (is(held, alive)) {
        // It may be only spared, and then this can be what kept it longest.
        Object& survivor = at(held);
        assert(survivor.references != 0);
        --survivor.references;
        if (survivor.stamp.position < death.position) survivor.stamp = death;
      }
    };
    at(handle).slots.each(follow);
    if (is(handle, conditional)) {
      for (const Handle value : break_ephemerons(handle)) follow(0, value);
    }
    bury(handle);
  }
}

/// Nothing can come back any more. But with no exact point to follow, whatever was touched since
/// the last must be taken as held.
void ShadowHeap::collect_at_end() {
  for (Handle handle = 1; handle < flags_.size(); ++handle) clear(handle, revivable);
  heaps_[0].found.insert(heaps_[0].found.end(), dropped_.begin(), dropped_.end());
  if (undecided_ || sparing_) collect();
}

}  // namespace telltale::lifetimes

// Finds the call around each of a stream's events, and since when the stream had been waiting then.
//
// A span stands in its stream where it ended, so the call around an event is the first one after
// it. That may be in a later block, and until then the event stays in its list of `Inner`s.
#pragma once

#include <algorithm>
#include <cassert>
#include <cstdint>
#include <span>
#include <vector>

#include "model/grow.hpp"
#include "model/roles.hpp"

namespace telltale::model {

/// An event whose call has not been found yet.
struct Inner {
  std::uint64_t sequence = 0;
  Time time = 0;         ///< A call that starts after this is not around it.
  std::size_t item = 0;  ///< Where its owner keeps what else is known of it.
};

/// `items` is in order of sequence, apart from the last `added`. A block has a batch for each type.
template <class Item>
void merge_by_sequence(std::vector<Item>& items, std::size_t added) {
  const auto middle = items.end() - static_cast<std::ptrdiff_t>(added);
  if (added == 0 || middle == items.begin() || middle[-1].sequence < middle->sequence) return;
  std::ranges::inplace_merge(items, middle, {}, &Item::sequence);
}

/// Those of one block. Its idle spans count too.
class Calls {
 public:
  struct Call {
    std::uint64_t sequence = 0;
    Time start = 0;
    Time end = 0;
    Time waiting_since =
        0;  ///< The start of the run of calls that this ends. Set when it is dated.
    std::uint32_t name = 0;
    bool fruitful = false;  ///< Something was sent, received or completed in it.
  };

  [[nodiscard]] bool empty() const { return calls_.empty(); }

  /// `name(first)` is given the new calls, to fill in their names.
  void add(const trace::Batch& batch, auto name) {
    Call* const added = grow(calls_, batch.size);
    for (std::size_t i = 0, count = batch.size; i < count; ++i) {
      added[i].sequence = batch.sequences[i];
      added[i].start = bounded(batch.times[i]);
      added[i].end = end_of(batch.times[i], batch.durations[i]);
    }
    name(added);
    merge_by_sequence(calls_, batch.size);
  }

  void mark_fruitful(std::span<const Inner> events) {
    visit(events, [](std::size_t, Call& call) { call.fruitful = true; });
  }

  /// A wait is often a run of calls: tests that fail, or a probe, and then the receive. The
  /// fruitful calls before `last` must have been marked.
  void date_up_to(const Call& last) {
    for (Call* call = calls_.data() + dated_; call <= &last; ++call, ++dated_) {
      const Call& before = dated_ == 0 ? before_block_ : call[-1];
      call->waiting_since = wait_goes_on(before, *call) ? before.waiting_since : call->start;
    }
  }
  void date_all() { date_up_to(calls_.back()); }

  /// Calls `found(item, call)` for the events that are in a call, and keeps only those for which a
  /// later block may have one.
  void settle(std::vector<Inner>& events, auto found) {
    const auto settled = static_cast<std::ptrdiff_t>(visit(events, found));
    events.erase(events.begin(), events.begin() + settled);
  }

  void end_block() {
    assert(dated_ == calls_.size());
    before_block_ = calls_.back();
    calls_.clear();
    dated_ = 0;
  }
  void end_stream() { before_block_ = {.fruitful = true}; }

 private:
  /// Returns how many of the events have a call after them.
  std::size_t visit(std::span<const Inner> events, auto found) {
    Call* next = calls_.data();
    std::size_t count = 0;
    for (; count < events.size() && events[count].sequence < calls_.back().sequence; ++count) {
      while (next->sequence < events[count].sequence) ++next;
      if (next->start <= events[count].time) found(events[count].item, *next);
    }
    return count;
  }

  bool wait_goes_on(const Call& before, const Call& next) {
    constexpr Time moment = 2000;
    constexpr std::size_t polls_in_a_loop = 16;
    const Time gap = next.start - before.end;
    if (before.fruitful || gap < 0) {
      polls_ = 0;
      return false;
    }
    const bool repeats = next.name == before.name;
    const bool at_once = gap <= std::max(moment, (before.end - before.start) / 16);
    // One long gap in a loop that does nothing but poll is not work: it lost its processor.
    const bool was_preempted = repeats && polls_ >= polls_in_a_loop;
    polls_ = repeats && at_once ? polls_ + 1 : 0;
    return at_once || was_preempted;
  }

  std::vector<Call> calls_;  ///< In order of sequence.
  std::size_t dated_ = 0;    ///< So many of them.
  Call before_block_ = {.fruitful = true};
  std::size_t polls_ =
      0;  ///< How often in a row the last dated call was made, with nothing between.
};

}  // namespace telltale::model

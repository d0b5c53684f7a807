#include "trace/load/late_damage.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "trace/load/store.hpp"

namespace telltale::trace {

void LateDamage::note(const Store& store, const Block& block, const char* what) {
  const std::lock_guard lock(mutex_);
  add(store, block, what);
  if (std::exchange(all_verified_, true)) return;
  BlockReader blocks;
  for (const Block& other : store.blocks) {
    if (!blocks.read(other.place)) add(store, other, damaged_events_text);
  }
  for (const auto& recording : store.recordings) {
    for (const Place& place : recording->label_blocks) {
      if (!blocks.read(place)) store.warnings.add(place, damaged_events_text);
    }
  }
}

void LateDamage::add(const Store& store, const Block& block, const char* what) {
  if (!noted_.emplace(block.stream, block.first_sequence).second) return;
  store.warnings.add(block.place.source->name(),
                     {{block.place.offset, what}, block.place.size, true});
  const auto events = static_cast<std::uint64_t>(block.count - block.skip);
  Loss loss{{store.streams[block.stream].process, block.stream, block.from, block.to, events,
             Gap::Cause::damaged},
            {}};
  store.count_by_head(block, [&](TypeId type, std::uint64_t count) {
    loss.events_by_type.emplace_back(type, count);
  });
  losses_.push_back(std::move(loss));
}

void LateDamage::subtract_from(Totals& totals) const {
  for (const Loss& loss : losses_) {
    for (const auto& [type, events] : loss.events_by_type) {
      const std::uint64_t counted = std::min(events, totals.events_by_type[type]);
      totals.events_by_type[type] -= counted;
      totals.events -= counted;
    }
    count_up(totals.lost, loss.gap.events);
  }
  totals.complete = false;
}

const Totals& LateDamage::totals(const Store& store) {
  const std::lock_guard lock(mutex_);
  // A damaged block of labels costs no event, and shows only as a warning.
  if (losses_.empty() && (!store.totals.complete || store.warnings.complete())) return store.totals;
  if (totals_.empty() || losses_in_totals_ != losses_.size()) {
    subtract_from(totals_.emplace_back(store.totals));
    losses_in_totals_ = losses_.size();
  }
  return totals_.back();
}

const std::vector<Gap>& LateDamage::gaps(const Store& store) {
  const std::lock_guard lock(mutex_);
  if (losses_.empty()) return store.gaps;
  if (std::exchange(losses_in_gaps_, losses_.size()) != losses_.size()) {
    std::vector<Gap>& gaps = gaps_.emplace_back(store.gaps);
    for (const Loss& loss : losses_) gaps.push_back(loss.gap);
    // Which scan met the damage first must not show.
    std::ranges::sort(std::span(gaps).last(losses_.size()), {}, [](const Gap& gap) {
      return std::tuple(gap.stream, gap.from, gap.to, gap.events);
    });
  }
  return gaps_.back();
}

void LateDamage::hand_over(Store& store) {
  if (losses_.empty()) return;
  subtract_from(store.totals);
  for (const Loss& loss : std::exchange(losses_, {})) {
    const StreamId stream = loss.gap.stream.value_or(0);
    count_up(store.origins[stream].recording->missing, loss.gap.events);
    count_up(store.streams[stream].lost, loss.gap.events);
    store.streams[stream].events -= std::min(store.streams[stream].events, loss.gap.events);
    store.gaps.push_back(loss.gap);
  }
  losses_in_totals_ = losses_in_gaps_ = 0;
}

}  // namespace telltale::trace

#include "trace/scan/merge_pool.hpp"

#include <algorithm>

#include "trace/scan/radix_sort.hpp"

namespace telltale::trace {

inline void MergePool::advance(const Lane& lane, Place& place) const {
  if (++place.index == lane.end_index) return;
  place.offset += head_of(arena_.data() + place.offset).words;
  const std::uint64_t* const record = arena_.data() + place.offset;
  place.key = keyed_by_end_ ? std::max(place.key, end_of(record)) : start_of(record);
}

void MergePool::tidy() {
  std::size_t kept = 0;
  std::size_t sorted = 0;
  live_words_ = 0;
  least_ = {};
  for (std::size_t i = 0; i < lanes_.size(); ++i) {
    Lane& lane = lanes_[i];
    if (i < after_round_.size()) lane.next = after_round_[i];
    if (!lane.holds(lane.next)) continue;
    live_words_ += lane.words();
    if (lane.next.key <= least_.key) least_ = std::min(least_, lane.rank_at(lane.next));
    sorted += i < sorted_lanes_ ? 1 : 0;
    if (kept++ != i) lanes_[kept - 1] = lane;
  }
  lanes_.resize(kept);
  sorted_lanes_ = sorted;
  after_round_.clear();
}

void MergePool::add(std::uint32_t block, const Unpacker::Origin& origin, const Rows& rows,
                    std::span<const Slot> slots, std::uint32_t index) {
  // Often enough that a small merge stays in the cache, and seldom enough to cost little.
  if (top_ > 4 * (live_words_ + lanes_.size())) compact();
  arena_.reserve(top_ + record_bound(rows, slots.size()));
  const auto start = static_cast<std::uint32_t>(top_);
  top_ = static_cast<std::size_t>(pack_records(rows, slots, arena_.data() + top_) - arena_.data());
  live_words_ += top_ - start;
  lanes_.push_back({origin,
                    {slots.front().key, start, index},
                    static_cast<std::uint32_t>(top_),
                    index + static_cast<std::uint32_t>(slots.size()),
                    block});
  least_ = std::min(least_, Rank{slots.front().key, block});
}

void MergePool::compact() {
  if (top_ == live_words_) return;
  std::vector<Lane*> by_offset;
  by_offset.reserve(lanes_.size());
  for (Lane& lane : lanes_) by_offset.push_back(&lane);
  std::ranges::sort(by_offset, {}, &Lane::end_offset);
  top_ = 0;
  for (Lane* const lane : by_offset) {
    const std::size_t words = lane->words();
    std::memmove(arena_.data() + top_, arena_.data() + lane->next.offset,
                 words * sizeof(std::uint64_t));
    lane->next.offset = static_cast<std::uint32_t>(top_);
    lane->end_offset = static_cast<std::uint32_t>(top_ += words);
  }
}

/// By memory, from a sample.
Rank MergePool::middle() const {
  constexpr std::size_t sample_size = 256;
  const std::size_t step = memory() / sample_size + 1;
  std::vector<Rank> sample{least_};
  std::size_t passed = 0;
  for (const Lane& lane : lanes_) {
    const std::size_t lane_end = passed + lane_overhead + lane.words() * sizeof(std::uint64_t);
    for (Place place = lane.next; sample.size() * step <= lane_end;) {
      Place after = place;
      advance(lane, after);
      const std::size_t through =
          passed + lane_overhead + (after.offset - lane.next.offset) * sizeof(std::uint64_t);
      if (lane.holds(after) && through < sample.size() * step) {
        place = after;
      } else {
        sample.push_back(lane.rank_at(place));
      }
    }
    passed = lane_end;
  }
  const auto middle = sample.begin() + std::ssize(sample) / 2;
  std::ranges::nth_element(sample, middle);
  return *middle;
}

Rank MergePool::halve(const std::function<void(Rank, std::uint32_t)>& dropped) {
  const Rank last = middle();
  for (Lane& lane : lanes_) {
    Place end = lane.next;
    while (lane.holds(end) && lane.rank_at(end) <= last) advance(lane, end);
    if (!lane.holds(end)) continue;
    dropped(lane.rank_at(end), end.index);
    lane.end_offset = end.offset;
    lane.end_index = end.index;
  }
  tidy();
  compact();
  return last;
}

/// False if there are too many, unless their keys are all the same: any first few will then do.
bool MergePool::take_up_to(Rank bound) {
  const std::size_t most = 2 * round_size();
  if (entries_.size() < most) {
    entries_.resize(most);
    spare_entries_.resize(most);
  }
  const auto first_key = static_cast<std::uint64_t>(least_.key);
  Entry* entry = entries_.data();
  const Entry* const end = entry + most;
  after_round_.clear();
  for (std::uint32_t i = 0; i < lanes_.size() && entry != end; ++i) {
    if (constexpr std::size_t lookahead = 10; i + lookahead < lanes_.size()) {
      const Lane& soon = lanes_[i + lookahead];
      const std::uint64_t* const record = arena_.data() + soon.next.offset;
      for (std::size_t word = 0; word < 48; word += 8) __builtin_prefetch(record + word);
    }
    const Lane lane = lanes_[i];
    const bool takes_ties = lane.block <= bound.block;
    Place place = lane.next;
    while ((place.key < bound.key || (takes_ties && place.key == bound.key)) && lane.holds(place) &&
           entry != end) {
      *entry++ = {static_cast<std::uint64_t>(place.key) - first_key, i, place.offset};
      advance(lane, place);
    }
    after_round_.push_back(place);
  }
  round_ = {entries_.data(), entry};
  return entry != end || bound.key == least_.key;
}

void MergePool::begin_round(Rank bound) {
  const auto by_block = [](const Lane& a, const Lane& b) { return a.block < b.block; };
  const auto added = lanes_.begin() + static_cast<std::ptrdiff_t>(sorted_lanes_);
  std::sort(added, lanes_.end(), by_block);
  std::inplace_merge(lanes_.begin(), added, lanes_.end(), by_block);
  sorted_lanes_ = lanes_.size();

  const auto reached = [&] { return std::min(bound, Rank{reach()}); };
  while (!take_up_to(reached())) period_ = minus(reached().key, least_.key) / 4;
  const Time length = minus(reached().key, least_.key);
  round_ = radix_sort(round_, std::span(spare_entries_).first(round_.size()),
                      static_cast<std::uint64_t>(length), &Entry::key);
  if (length < period_) return;  // It was cut short, and says little of the next.
  const double growth = static_cast<double>(round_size()) / static_cast<double>(round_.size());
  period_ = static_cast<Time>(
      std::min((static_cast<double>(period_) + 1) * std::min(growth, 8.0), 0x1p62));
}

}  // namespace telltale::trace

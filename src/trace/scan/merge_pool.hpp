// The events of blocks that overlap, from when they are decoded until their turn.
//
// They leave in rounds: all that lie in a short period are taken from every block and sorted. A
// heap would cost a chain of cache misses and unpredictable branches for each event. Here the order
// is known ahead, so each is fetched before it is needed.
#pragma once

#include <functional>

#include "trace/scan/arena.hpp"
#include "trace/scan/records.hpp"

namespace telltale::trace {

/// Blocks are numbered by stream and sequence, so their numbers settle ties in time.
struct Rank {
  Time key = latest_time;
  std::uint32_t block = UINT32_MAX;

  auto operator<=>(const Rank&) const = default;
};

class MergePool {
 public:
  /// Its words are counted in 32 bits.
  static constexpr std::size_t most_memory = std::size_t{16} << 30;

  /// Keys are as in OrderedBlock.
  MergePool(const Store& store, const Selection& selection, Order order)
      : unpacker_(store, selection), keyed_by_end_(order != Order::time) {}

  /// Null at the end of a round.
  const Batch* next() {
    constexpr std::size_t lookahead = 40;
    if (round_.empty()) return nullptr;
    if (round_.size() > lookahead) {
      const Entry& soon = round_[lookahead];
      __builtin_prefetch(arena_.data() + soon.offset);
      __builtin_prefetch(arena_.data() + soon.offset + record_reach - 1);
      __builtin_prefetch(&lanes_[soon.lane].origin);
    }
    const Entry& entry = round_.front();
    round_ = round_.subspan(1);
    return &unpacker_.unpack(arena_.data() + entry.offset, lanes_[entry.lane].origin);
  }

  // The rest are for between rounds.

  /// Forgets the events of the round that is over, if there was one.
  void end_round() {
    if (!after_round_.empty()) tidy();
  }
  /// Takes some events of a block that has none here. The first is the block's `index`-th.
  void add(std::uint32_t block, const Unpacker::Origin& origin, const Rows& rows,
           std::span<const Slot> slots, std::uint32_t index);
  /// Gives back the room of the events that have left.
  void compact();
  /// Keeps about the earlier half, and at least one event. Tells `dropped` the rank and index of
  /// the first that each block loses. Returns a rank that lies between the halves, or is the last
  /// of the earlier.
  Rank halve(const std::function<void(Rank, std::uint32_t)>& dropped);
  /// It has the earliest event, which is not after `bound`, and none that is.
  void begin_round(Rank bound);

  [[nodiscard]] bool empty() const { return lanes_.empty(); }
  [[nodiscard]] std::size_t memory() const {
    return top_ * sizeof(std::uint64_t) + lanes_.size() * lane_overhead;
  }
  /// What it would be after `compact`.
  [[nodiscard]] std::size_t live_memory() const {
    return memory() - (top_ - live_words_) * sizeof(std::uint64_t);
  }
  /// Of the earliest event; after all others if there is none.
  [[nodiscard]] Rank least() const { return least_; }
  /// How far the next round would like to reach, to have enough events.
  [[nodiscard]] Time reach() const { return plus(least_.key, period_); }
  /// How many events pay for a round's visit to every block.
  [[nodiscard]] std::size_t visit_cost() const { return events_for_a_visit * lanes_.size(); }

 private:
  static constexpr std::size_t least_round_size = 2048;
  static constexpr std::size_t events_for_a_visit = 8;

  /// One of a lane's events, or its end.
  struct Place {
    Time key = 0;
    std::uint32_t offset = 0;  ///< In the arena.
    std::uint32_t index = 0;   ///< Among its block's events.
  };
  /// What the pool has of one block.
  struct Lane {
    Unpacker::Origin origin;
    Place next;
    std::uint32_t end_offset;
    std::uint32_t end_index;
    std::uint32_t block;

    [[nodiscard]] bool holds(const Place& place) const { return place.index < end_index; }
    [[nodiscard]] Rank rank_at(const Place& place) const { return {place.key, block}; }
    [[nodiscard]] std::size_t words() const { return end_offset - next.offset; }
  };
  struct Entry {
    std::uint64_t key;  ///< From the round's first.
    std::uint32_t lane;
    std::uint32_t offset;
  };

  /// With its share of a round, which may be twice as large as was meant.
  static constexpr std::size_t lane_overhead =
      2 * (sizeof(Lane) + sizeof(Place)) + 4 * events_for_a_visit * sizeof(Entry);

  [[nodiscard]] std::size_t round_size() const { return std::max(least_round_size, visit_cost()); }
  void tidy();
  void advance(const Lane& lane, Place& place) const;
  [[nodiscard]] Rank middle() const;
  bool take_up_to(Rank bound);

  Unpacker unpacker_;
  bool keyed_by_end_;
  Arena arena_;
  std::size_t top_ = 0;         ///< Of the words in use.
  std::size_t live_words_ = 0;  ///< Those of events that have yet to leave.
  std::vector<Lane> lanes_;     ///< The first `sorted_lanes_` are in order of block.
  std::size_t sorted_lanes_ = 0;
  Rank least_;
  Time period_ = 1024;

  std::vector<Place> after_round_;  ///< By lane.
  std::vector<Entry> entries_;
  std::vector<Entry> spare_entries_;
  std::span<Entry> round_;
};

}  // namespace telltale::trace

// Merges blocks into one order of events.
//
// A block waits until its earliest bound is reached. Its events are then given where they lie, for
// as long as they come in long stretches, and otherwise they go through a pool. When the pool
// outgrows its memory a horizon is set: what lies beyond it is dropped, and those blocks wait to be
// decoded again.
#include <algorithm>
#include <queue>

#include "trace/scan/merge_pool.hpp"
#include "trace/scan/ordered_block.hpp"

namespace telltale::trace {
namespace {

/// What is left of a block.
struct Waiting {
  Rank rank;  ///< Of its next event, or a lower bound.
  std::uint32_t index = 0;

  bool operator>(const Waiting& other) const { return rank > other.rank; }
};

struct BlockState {
  static constexpr std::uint16_t not_waiting = UINT16_MAX;
  /// A block that loses more events waits anew, and only the entry with this index counts.
  std::uint16_t waits_at = not_waiting;
  bool was_decoded = false;
};

/// Events of the latest block to be decoded, still where they lie.
struct Held {
  std::span<const Slot> slots;
  std::uint32_t block = 0;
  bool gave_a_stretch = false;

  [[nodiscard]] std::size_t count_up_to(Rank last) const {
    const auto is_in = [&](const Slot& slot) { return Rank{slot.key, block} <= last; };
    return static_cast<std::size_t>(std::ranges::partition_point(slots, is_in) - slots.begin());
  }
};

Filter with_places(Filter filter, Order order) {
  filter.times = filter.times || order != Order::stream;
  filter.sequences = true;
  return filter;
}

}  // namespace

struct EventCursor::State {
  State(const Store& store, const Filter& filter, Order order);

  const Event* next() {
    do {
      if (!stretch_.empty()) {
        event_ = {&block_.rows().batches[stretch_.front().batch], stretch_.front().row};
        stretch_ = stretch_.subspan(1);
        return &event_;
      }
      if (const Batch* const batch = pool_.next()) {
        event_ = {batch, 0};
        return &event_;
      }
    } while (refill());
    return nullptr;
  }

  [[nodiscard]] double progress() const {
    return all_events_ == 0 ? 1 : static_cast<double>(passed_) / static_cast<double>(all_events_);
  }

 private:
  [[gnu::noinline]] bool refill();
  std::size_t load_next();
  bool serve_held();
  void pool_held();
  void move_horizon();
  void wait(Rank rank, std::uint32_t index);
  Rank next_waiting();
  [[nodiscard]] bool follows(std::size_t block) const;

  const Store& store_;
  Order order_;
  Selection selection_;
  std::vector<const Block*> blocks_;
  std::vector<BlockState> states_;
  std::priority_queue<Waiting, std::vector<Waiting>, std::greater<>> waiting_;
  OrderedBlock block_;
  std::span<const Slot> stretch_;  ///< Of `block_`: the events that are being given.
  Held held_;                      ///< Those after them.
  MergePool pool_;
  std::size_t memory_limit_;
  Event event_;

  Rank horizon_;  ///< The pool holds nothing beyond it. It rises only when the pool is empty.
  Time last_horizon_ = earliest_time;
  std::size_t peak_memory_ = 0;  ///< The pool's, since then.

  // For `progress`: the blocks' events, and those that no longer wait.
  std::uint64_t all_events_ = 0;
  std::uint64_t passed_ = 0;
};

EventCursor::State::State(const Store& store, const Filter& filter, Order order)
    : store_(store),
      order_(order),
      selection_(store, with_places(filter, order)),
      blocks_(selection_.blocks(store)),
      states_(blocks_.size()),
      block_(store, order),
      pool_(store, selection_, order),
      memory_limit_(std::min(store.options.merge_memory, MergePool::most_memory)) {
  for (std::uint32_t i = 0; i < blocks_.size(); ++i) {
    all_events_ += blocks_[i]->count;
    if (!follows(i)) wait({blocks_[i]->from, i}, 0);
  }
  last_horizon_ = next_waiting().key;
}

/// Whether the block's events must come after those of the block before it.
bool EventCursor::State::follows(std::size_t block) const {
  if (order_ == Order::time || block == 0 || block == blocks_.size()) return false;
  return order_ == Order::stream || blocks_[block]->stream == blocks_[block - 1]->stream;
}

void EventCursor::State::wait(Rank rank, std::uint32_t index) {
  states_[rank.block].waits_at = static_cast<std::uint16_t>(index);
  waiting_.push({rank, index});
}

Rank EventCursor::State::next_waiting() {
  while (!waiting_.empty() && states_[waiting_.top().rank.block].waits_at != waiting_.top().index) {
    waiting_.pop();
  }
  return waiting_.empty() ? Rank{} : waiting_.top().rank;
}

/// False at the end.
bool EventCursor::State::refill() {
  pool_.end_round();
  for (std::size_t loaded = 0;; loaded += load_next()) {
    if (!held_.slots.empty() && serve_held()) return true;
    const Rank next = next_waiting();
    if (waiting_.empty()) break;
    if (pool_.empty() && next > horizon_) move_horizon();
    // A round ends where the next block begins, so a pool of many needs many at a time.
    const bool is_needed = next < pool_.least();
    const bool is_wanted = loaded != 0 && loaded < pool_.visit_cost() && next.key <= pool_.reach();
    if (next > horizon_ || !(is_needed || is_wanted)) break;
  }
  if (pool_.empty()) return false;
  pool_.begin_round(next_waiting());
  return true;
}

/// Returns how many events it decoded.
std::size_t EventCursor::State::load_next() {
  const auto [rank, index] = waiting_.top();
  waiting_.pop();
  BlockState& state = states_[rank.block];
  state.waits_at = BlockState::not_waiting;
  const Block& block = *blocks_[rank.block];
  block_.load(block, selection_, rank.key);
  const std::span<const Slot> slots = block_.slots();
  if (!std::exchange(state.was_decoded, true) && follows(rank.block + 1)) {
    wait({slots.empty() ? rank.key : slots.back().key, rank.block + 1}, 0);
  }
  passed_ += block.count - index;
  held_ = {slots.subspan(std::min<std::size_t>(index, slots.size())), rank.block};
  return block.count;
}

/// Readies the held block's next stretch, or the round that lies before that. If neither is worth
/// while, its events go to the pool, and this gives false.
bool EventCursor::State::serve_held() {
  constexpr std::size_t least_stretch = 32;
  const Rank own{held_.slots.front().key, held_.block};
  const Rank next = next_waiting();
  if (held_.gave_a_stretch && pool_.least() < std::min(own, next)) {
    pool_.begin_round(std::min(own, next));
    return true;
  }
  const std::size_t count = held_.count_up_to(std::min(next, pool_.least()));
  const bool is_long = count >= least_stretch || count == held_.slots.size();
  if (!is_long || count < pool_.visit_cost()) {
    pool_held();
    return false;
  }
  stretch_ = held_.slots.first(count);
  held_ = {held_.slots.subspan(count), held_.block, true};
  return true;
}

void EventCursor::State::pool_held() {
  const auto drop = [this](Rank rank, std::uint32_t from) {
    const std::uint16_t waited_at = states_[rank.block].waits_at;
    passed_ -= std::min<std::uint32_t>(waited_at, blocks_[rank.block]->count) - from;
    wait(rank, from);
  };
  const Held held = std::exchange(held_, {});
  const auto index = static_cast<std::uint32_t>(held.slots.data() - block_.slots().data());
  const auto kept = static_cast<std::uint32_t>(held.count_up_to(horizon_));
  if (kept < held.slots.size()) drop({held.slots[kept].key, held.block}, index + kept);
  if (kept == 0) return;

  const Block& block = *blocks_[held.block];
  pool_.add(held.block, {store_.streams[block.stream].process, block.stream, block.first_sequence},
            block_.rows(), held.slots.first(kept), index);
  if (pool_.memory() > memory_limit_ && pool_.live_memory() > memory_limit_ / 8 * 7) {
    horizon_ = pool_.halve(drop);
    peak_memory_ = 0;
  } else if (pool_.memory() > memory_limit_) {
    pool_.compact();
  }
  peak_memory_ = std::max(peak_memory_, pool_.live_memory());
}

/// As far as would have nearly filled the pool last time.
void EventCursor::State::move_horizon() {
  const double room = 0.95 * static_cast<double>(memory_limit_);
  const double growth = std::min(room / static_cast<double>(peak_memory_ + 1), 8.0);
  const double length = (static_cast<double>(minus(horizon_.key, last_horizon_)) + 1) * growth;
  last_horizon_ = next_waiting().key;
  horizon_ = {plus(last_horizon_, static_cast<Time>(std::clamp(length, 0.0, 0x1p62)))};
  peak_memory_ = 0;
}

EventCursor::EventCursor(std::unique_ptr<State> state) : state_(std::move(state)) {}
EventCursor::EventCursor(EventCursor&&) noexcept = default;
EventCursor& EventCursor::operator=(EventCursor&&) noexcept = default;
EventCursor::~EventCursor() = default;

const Event* EventCursor::next() { return state_->next(); }
double EventCursor::progress() const { return state_->progress(); }

EventCursor Reader::events(const Filter& filter, Order order) const {
  return EventCursor(std::make_unique<EventCursor::State>(*store_, filter, order));
}

}  // namespace telltale::trace

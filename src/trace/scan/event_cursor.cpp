// Merges blocks into one order of events.
//
// A block waits until its earliest bound is reached. If it then overlaps no other, its events are
// given where they lie, and otherwise they go through a pool. When the pool outgrows its memory a
// horizon is set: what lies beyond it is dropped, and those blocks wait to be decoded again.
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
      if (!lone_.empty()) {
        event_ = {&block_.rows().batches[lone_.front().batch], lone_.front().row};
        lone_ = lone_.subspan(1);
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
  void add_to_pool(std::uint32_t number, std::uint32_t index);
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
  std::span<const Slot> lone_;  ///< The rest of `block_`, if that is given where it lies.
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
  pool_.tidy();
  std::size_t loaded = 0;
  for (Rank next = next_waiting(); !waiting_.empty(); next = next_waiting()) {
    if (pool_.empty() && next > horizon_) move_horizon();
    const bool is_needed = pool_.empty() || next < pool_.least();
    const bool is_wanted = next.key <= pool_.reach() && loaded < pool_.round_size();
    if (next > horizon_ || !(is_needed || is_wanted)) break;
    loaded += load_next();
    if (!lone_.empty()) return true;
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
  const Time last_key = slots.empty() ? rank.key : slots.back().key;
  if (!std::exchange(state.was_decoded, true) && follows(rank.block + 1)) {
    wait({last_key, rank.block + 1}, 0);
  }
  passed_ += block.count - index;
  if (index >= slots.size()) return block.count;
  if (pool_.empty() && Rank{last_key, rank.block} < next_waiting()) {
    lone_ = slots.subspan(index);
  } else {
    add_to_pool(rank.block, index);
  }
  return block.count;
}

void EventCursor::State::add_to_pool(std::uint32_t number, std::uint32_t index) {
  const auto drop = [this](Rank rank, std::uint32_t from) {
    const std::uint16_t waited_at = states_[rank.block].waits_at;
    passed_ -= std::min<std::uint32_t>(waited_at, blocks_[rank.block]->count) - from;
    wait(rank, from);
  };
  const std::span<const Slot> rest = block_.slots().subspan(index);
  const auto beyond = std::ranges::partition_point(rest, [&](const Slot& slot) {
    return Rank{slot.key, number} <= horizon_;
  });
  const std::span kept(rest.begin(), beyond);
  if (beyond != rest.end())
    drop({beyond->key, number}, index + static_cast<std::uint32_t>(kept.size()));
  if (kept.empty()) return;

  const Block& block = *blocks_[number];
  pool_.add(number, {store_.streams[block.stream].process, block.stream, block.first_sequence},
            block_.rows(), kept, index);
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

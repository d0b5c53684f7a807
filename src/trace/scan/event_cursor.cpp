// Merges blocks into one order of events.
//
// A lane is a block that is being delivered. Lanes form a heap by their next event; a block joins
// it only when its earliest bound is reached. When blocks overlap so much that their events do not
// fit in memory, each lane keeps only its next few, or none, and decodes its block again for more.
#include <algorithm>

#include "trace/scan/block_decoder.hpp"

namespace telltale::trace {
namespace {

/// The next events of a lane, in order.
struct Slice {
  Rows rows;
  std::vector<Slot> slots;
  std::uint32_t skipped = 0;  ///< Events of the block, in order, before the first slot.
  std::uint32_t next = 0;
  bool ends_block = true;

  [[nodiscard]] std::size_t memory() const {
    constexpr std::size_t allocator_overhead = 96;
    return sizeof(Slice) + allocator_overhead + rows.memory() + slots.capacity() * sizeof(Slot);
  }
};

/// Blocks are numbered by stream and sequence, so their numbers settle ties in time.
struct Rank {
  Time key = latest_time;
  std::uint32_t block = UINT32_MAX;

  /// One comparison and no branch, since which of two lanes is next cannot be predicted.
  bool operator<(const Rank& other) const { return wide() < other.wide(); }
  [[nodiscard]] __int128_t wide() const { return __int128_t{key} << 64 | block; }
};

struct Lane {
  Rank rank;                  ///< Of its next event; with no slice, perhaps only a lower bound.
  std::uint32_t skipped = 0;  ///< With no slice: events of the block that have been delivered.
  std::unique_ptr<Slice> slice = nullptr;
};

/// With thousands of lanes, each link from a lane to its next event's values is a cache miss. A
/// lane rises through the heap as its turn nears, so each level that it reaches fetches one more
/// link.
[[gnu::always_inline]] inline void prefetch_at(std::size_t heap_index, const Slice* slice) {
  constexpr std::size_t line = 64;
  const auto fetch = [](const void* start, std::size_t size) __attribute__((always_inline)) {
    for (std::size_t at = 0; at < size + line; at += line) {
      __builtin_prefetch(static_cast<const char*>(start) + std::min(at, size));
    }
  };
  const auto level = std::bit_width(heap_index + 1);
  if (slice == nullptr || level < 3 || level > 5) return;
  if (level == 5) return fetch(slice, sizeof *slice);
  if (slice->slots.empty()) return;
  const Slot* slot = &slice->slots[slice->next];
  const Rows& rows = slice->rows;
  if (level == 4) {
    fetch(slot, sizeof *slot);
    fetch(rows.batches.data(), std::min(rows.batches.size() * sizeof(Batch), 4 * line));
    fetch(rows.columns.data(), std::min(rows.columns.size() * sizeof(Column), 4 * line));
    return;
  }
  const Batch& batch = rows.batches[slot->batch];
  __builtin_prefetch(&batch.times[slot->row]);
  for (const Column& column : batch.columns) {
    if (!column.values.empty()) __builtin_prefetch(&column.values[slot->row]);
  }
}

/// Spans that nest are nearly in order already, which suits an insertion sort.
void sort_by_key(std::vector<Slot>& slots) {
  std::size_t moves_left = 8 * slots.size();
  for (std::size_t i = 1; i < slots.size(); ++i) {
    if (slots[i - 1].key <= slots[i].key) continue;
    const Slot slot = slots[i];
    std::size_t at = i;
    for (; at > 0 && slot.key < slots[at - 1].key; --at) slots[at] = slots[at - 1];
    slots[at] = slot;
    if (i - at > moves_left) {
      std::sort(slots.begin(), slots.end(), [](const Slot& a, const Slot& b) {
        return a.key < b.key || (a.key == b.key && a.place < b.place);
      });
      return;
    }
    moves_left -= i - at;
  }
}

Filter with_places(Filter filter, Order order) {
  filter.times = filter.times || order != Order::stream;
  filter.sequences = true;
  return filter;
}

}  // namespace

struct EventCursor::State {
  State(const Store& reader, const Filter& filter, Order order);

  const Event* next() {
    if (slot_ != slots_end_ && Rank{slot_->key, top_block_} < rival_) return deliver();
    return next_from_heap();
  }
  [[nodiscard]] double progress() const {
    return blocks_.empty() ? 1 : static_cast<double>(done_) / static_cast<double>(blocks_.size());
  }

 private:
  const Event* deliver() {
    event_ = {batches_ + slot_->batch, slot_->row};
    ++slot_;
    return &event_;
  }
  const Event* next_from_heap();
  void leave_top();
  void finish_top();
  void load_top();
  void order_slots(const Block& block, Slice& slice) const;
  void make_room();
  void trim(Slice& slice, std::size_t share);
  void sift_down();
  void push(Rank rank);
  [[nodiscard]] bool continues(std::size_t block) const;
  [[nodiscard]] Rank next_waiting() const { return waiting_.empty() ? Rank{} : waiting_.back(); }

  const Store& reader_;
  Order order_;
  Selection selection_;
  std::vector<const Block*> blocks_;
  BlockDecoder decoder_;
  std::vector<Rank> waiting_;  ///< The next is last.
  std::vector<Lane> heap_;
  std::unique_ptr<Slice> spare_;
  std::size_t held_ = 0;  ///< Bytes in the lanes' slices.
  Slice* last_loaded_ = nullptr;
  std::size_t trims_since_sweep_ = 0;
  std::size_t done_ = 0;

  // The top lane delivers from these until it reaches its rival.
  const Slot* slot_ = nullptr;
  const Slot* slots_end_ = nullptr;
  const Batch* batches_ = nullptr;
  std::uint32_t top_block_ = 0;
  Rank rival_;
  Event event_;
};

EventCursor::State::State(const Store& reader, const Filter& filter, Order order)
    : reader_(reader),
      order_(order),
      selection_(reader, with_places(filter, order)),
      blocks_(selection_.blocks(reader)),
      decoder_(reader) {
  for (std::uint32_t i = 0; i < blocks_.size(); ++i) {
    if (!continues(i)) waiting_.push_back({blocks_[i]->from, i});
  }
  std::sort(waiting_.rbegin(), waiting_.rend());
}

/// Whether the block is delivered by the lane of the one before it.
bool EventCursor::State::continues(std::size_t block) const {
  if (order_ == Order::time || block == 0 || block == blocks_.size()) return false;
  return order_ == Order::stream || blocks_[block]->stream == blocks_[block - 1]->stream;
}

const Event* EventCursor::State::next_from_heap() {
  if (slot_ != nullptr) leave_top();
  for (;;) {
    if (!waiting_.empty() && (heap_.empty() || waiting_.back() < heap_[0].rank)) {
      push(waiting_.back());
      waiting_.pop_back();
    } else if (heap_.empty()) {
      return nullptr;
    } else if (!heap_[0].slice) {
      load_top();
    } else if (heap_[0].slice->slots.empty()) {
      finish_top();
    } else {
      break;
    }
  }
  const Slice& slice = *heap_[0].slice;
  slot_ = slice.slots.data() + slice.next;
  slots_end_ = slice.slots.data() + slice.slots.size();
  batches_ = slice.rows.batches.data();
  top_block_ = heap_[0].rank.block;
  rival_ = next_waiting();
  if (heap_.size() > 1) rival_ = std::min(rival_, heap_[1].rank);
  if (heap_.size() > 2) rival_ = std::min(rival_, heap_[2].rank);
  return deliver();
}

void EventCursor::State::leave_top() {
  Lane& top = heap_[0];
  if (slot_ == slots_end_) {
    finish_top();
  } else {
    top.slice->next = static_cast<std::uint32_t>(slot_ - top.slice->slots.data());
    top.rank.key = slot_->key;
    sift_down();
  }
  slot_ = slots_end_ = nullptr;
}

/// The top lane has used up its slice. If it goes on, it stays on top to be loaded.
void EventCursor::State::finish_top() {
  Lane& top = heap_[0];
  std::unique_ptr<Slice> slice = std::move(top.slice);
  held_ -= slice->memory();
  if (slice.get() == last_loaded_) last_loaded_ = nullptr;
  if (!slice->ends_block) {
    top.skipped = slice->skipped + static_cast<std::uint32_t>(slice->slots.size());
    return;
  }
  if (!spare_) spare_ = std::move(slice);
  ++done_;
  if (continues(top.rank.block + 1)) {
    top = {{earliest_time, top.rank.block + 1}};
    return;
  }
  std::swap(top, heap_.back());
  heap_.pop_back();
  if (!heap_.empty()) sift_down();
}

void EventCursor::State::load_top() {
  make_room();
  Lane& top = heap_[0];
  const Block& block = *blocks_[top.rank.block];
  top.slice = spare_ ? std::move(spare_) : std::make_unique<Slice>();
  Slice& slice = *top.slice;
  decoder_.decode(block, selection_, slice.rows);
  order_slots(block, slice);
  last_loaded_ = &slice;
  slice.ends_block = true;
  slice.skipped = 0;
  slice.next = std::exchange(top.skipped, 0);
  held_ += slice.memory();
  if (slice.next >= slice.slots.size()) return finish_top();
  top.rank.key = slice.slots[slice.next].key;
  sift_down();
}

void EventCursor::State::order_slots(const Block& block, Slice& slice) const {
  constexpr std::uint16_t absent = UINT16_MAX;
  const std::vector<Batch>& batches = slice.rows.batches;
  std::size_t count = 0;
  for (const Batch& batch : batches) count += batch.size;
  // With one batch the rows are in the stream's order as they are.
  const bool scatter = batches.size() > 1;
  const bool sparse = scatter && count != block.count;
  slice.slots.resize(scatter ? block.count : count);
  if (sparse) std::fill(slice.slots.begin(), slice.slots.end(), Slot{0, 0, absent, 0});
  Slot* const slots = slice.slots.data();
  for (std::size_t i = 0; i < batches.size(); ++i) {
    const Batch batch = batches[i];
    const bool by_end = order_ == Order::merged && !batch.durations.empty();
    for (std::size_t row = 0; row < batch.size; ++row) {
      const std::size_t place = scatter ? batch.sequences[row] - block.first_sequence : row;
      const Time start = order_ == Order::stream ? 0 : batch.times[row];
      slots[place] = {by_end ? start + batch.durations[row] : start,
                      static_cast<std::uint16_t>(place), static_cast<std::uint16_t>(i),
                      static_cast<std::uint16_t>(row)};
    }
  }
  if (sparse) std::erase_if(slice.slots, [](const Slot& slot) { return slot.batch == absent; });
  if (order_ == Order::time) sort_by_key(slice.slots);
}

/// Near the limit, the last block to be decoded gives up its memory for the next.
void EventCursor::State::make_room() {
  const std::size_t limit = reader_.options.merge_memory;
  if (held_ <= limit / 10 * 9) return;
  const std::size_t share = limit / 3 * 2 / heap_.size();
  if (last_loaded_ != nullptr) trim(*last_loaded_, share);
  last_loaded_ = nullptr;
  // Shares change with the number of lanes, so now and then all are cut down.
  if (held_ <= limit && ++trims_since_sweep_ < heap_.size()) return;
  trims_since_sweep_ = 0;
  for (Lane& lane : heap_) {
    if (!lane.slice) continue;
    trim(*lane.slice, share);
    if (!lane.slice->slots.empty()) continue;
    held_ -= lane.slice->memory();
    lane.skipped = lane.slice->skipped;
    lane.slice.reset();
  }
}

/// Leaves it about `share` bytes, which may be too few for any event.
void EventCursor::State::trim(Slice& slice, std::size_t share) {
  const std::size_t before = slice.memory();
  const std::size_t most = share + share / 4;
  if (before <= most || slice.slots.empty()) return;
  const auto rest = std::span(slice.slots).subspan(slice.next);
  Slice kept;
  for (std::size_t count = std::min(rest.size(), share * slice.slots.size() / before); count != 0;
       count = count * 3 / 4) {
    kept.slots.assign(rest.begin(), rest.begin() + static_cast<std::ptrdiff_t>(count));
    kept.rows.gather(slice.rows, kept.slots, reader_.names);
    if (kept.memory() <= most) break;
    kept = {};
  }
  kept.skipped = slice.skipped + slice.next;
  kept.ends_block = slice.ends_block && kept.slots.size() == rest.size();
  std::swap(kept, slice);
  held_ = held_ - before + slice.memory();
  if (!spare_) spare_ = std::make_unique<Slice>(std::move(kept));
}

void EventCursor::State::sift_down() {
  constexpr std::size_t lanes_that_stay_cached = 64;
  Lane* const heap = heap_.data();
  const std::size_t size = heap_.size();
  const Rank rank = heap[0].rank;
  for (std::size_t at = 0, child = 1; child < size; at = child, child = 2 * at + 1) {
    if (child + 1 < size) child += heap[child + 1].rank < heap[child].rank ? 1 : 0;
    if (!(heap[child].rank < rank)) break;
    std::swap(heap[at].rank, heap[child].rank);
    std::swap(heap[at].skipped, heap[child].skipped);
    heap[at].slice.swap(heap[child].slice);
    if (size > lanes_that_stay_cached) prefetch_at(at, heap[at].slice.get());
  }
}

void EventCursor::State::push(Rank rank) {
  heap_.push_back({rank});
  std::push_heap(heap_.begin(), heap_.end(),
                 [](const Lane& a, const Lane& b) { return b.rank < a.rank; });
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

#include <algorithm>
#include <atomic>

#include "trace/scan/block_decoder.hpp"

namespace telltale::trace {
namespace {

/// What cursors that share a scan have in common.
struct SharedScan {
  SharedScan(const Store& state, const Filter& filter)
      : reader(state), selection(state, filter), blocks(selection.blocks(state)) {
    if (filter.backwards) turn_round();
  }

  void turn_round() {
    horizons.resize(blocks.size(), earliest_time);
    for (std::size_t first = 0, end = 0; first < blocks.size(); first = end) {
      while (end < blocks.size() && blocks[end]->stream == blocks[first]->stream) ++end;
      std::ranges::reverse(std::span(blocks).subspan(first, end - first));
      for (std::size_t i = end - 1; i > first; --i) {
        horizons[i - 1] = std::max(horizons[i], blocks[i]->to);
      }
    }
  }

  const Store& reader;
  const Selection selection;
  std::vector<const Block*> blocks;
  std::vector<Time> horizons;          ///< One for each block, if they run backwards.
  std::atomic<std::size_t> taken = 0;  ///< Only hands out numbers, so it is relaxed.
};

}  // namespace

struct BatchCursor::State {
  explicit State(std::shared_ptr<SharedScan> shared)
      : scan(std::move(shared)), decoder(scan->reader) {}

  std::shared_ptr<SharedScan> scan;
  BlockDecoder decoder;
  Rows rows;
  std::size_t next_batch = 0;
  std::size_t position = 0;
};

BatchCursor::BatchCursor(std::unique_ptr<State> state) : state_(std::move(state)) {}
BatchCursor::BatchCursor(BatchCursor&&) noexcept = default;
BatchCursor& BatchCursor::operator=(BatchCursor&&) noexcept = default;
BatchCursor::~BatchCursor() = default;

const Batch* BatchCursor::next() {
  State& state = *state_;
  SharedScan& scan = *state.scan;
  while (state.next_batch == state.rows.batches.size()) {
    const std::size_t position = scan.taken.fetch_add(1, std::memory_order_relaxed);
    if (position >= scan.blocks.size()) return nullptr;
    state.position = position;
    state.next_batch = 0;
    state.decoder.decode(*scan.blocks[position], scan.selection, state.rows);
  }
  return &state.rows.batches[state.next_batch++];
}

BatchCursor BatchCursor::share() const {
  return BatchCursor(std::make_unique<State>(state_->scan));
}

std::size_t BatchCursor::position() const { return state_->position; }

Time BatchCursor::horizon() const {
  const std::vector<Time>& horizons = state_->scan->horizons;
  return horizons.empty() ? latest_time : horizons[state_->position];
}

double BatchCursor::progress() const {
  const std::size_t taken = state_->scan->taken.load(std::memory_order_relaxed);
  const std::size_t count = state_->scan->blocks.size();
  return taken >= count ? 1 : static_cast<double>(taken) / static_cast<double>(count);
}

BatchCursor Reader::batches(const Filter& filter) const {
  return BatchCursor(
      std::make_unique<BatchCursor::State>(std::make_shared<SharedScan>(*store_, filter)));
}

}  // namespace telltale::trace

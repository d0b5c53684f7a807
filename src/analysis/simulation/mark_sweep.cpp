// Marks all that is live and moves nothing. The heap is blocks of 4 KiB. A small object takes a
// cell in a block of its size class, and a large one whole blocks, which need not be neighbours. So
// a few live objects can pin many blocks. After a collection, a class fills its lowest blocks
// first.
#include <array>
#include <bit>

#include "analysis/simulation/collector.hpp"

namespace telltale::analysis::simulation {
namespace {

constexpr std::uint64_t block_size = 4096;
constexpr std::uint64_t largest_cell = block_size / 2;
constexpr std::uint64_t cell_step = 16;

/// In steps of 16 bytes up to 128, and then four sizes for each doubling.
std::uint64_t cell_for(std::uint64_t size) {
  const std::uint64_t step = size <= 128 ? cell_step : std::bit_ceil(size) / 8;
  return std::max(cell_step, (size + step - 1) / step * step);
}

/// One run's. A place is an index in `blocks_`.
class BlockHeap {
 public:
  using Place = std::uint32_t;

  explicit BlockHeap(Run& run) : run_(&run), free_blocks_(*run.heap_bytes / block_size) {}

  /// `cell` is 0 for a large object.
  Place allocate(std::uint64_t size, std::uint64_t cell, std::uint64_t live) {
    std::vector<Place>& open = open_[cell / cell_step];
    if (open.empty() && !open_block(size, cell, live)) return 0;
    const Place place = open.back();
    Block& block = blocks_[place];
    ++block.live;
    if (--block.free == 0) open.pop_back();
    return place;
  }

  void release(Place place) { --blocks_[place].live; }

 private:
  struct Block {
    std::uint64_t span = 0;  ///< In blocks; 0 if it is not in use.
    std::uint16_t cell = 0;
    std::uint16_t live = 0;
    std::uint16_t free = 0;  ///< A dead cell is not free until the next collection.

    [[nodiscard]] std::uint16_t cells() const { return cell == 0 ? 1 : block_size / cell; }
  };

  bool open_block(std::uint64_t size, std::uint64_t cell, std::uint64_t live) {
    const std::uint64_t span = cell != 0 ? 1 : (size + block_size - 1) / block_size;
    std::vector<Place>& open = open_[cell / cell_step];
    if (run_->out_of_memory) return false;
    if (free_blocks_ < span) collect(live);
    if (!open.empty()) return true;
    if (free_blocks_ < span) {
      run_->out_of_memory = true;
      open_ = {};
      return false;
    }
    free_blocks_ -= span;
    if (unused_.empty()) unused_.push_back(static_cast<Place>(blocks_.size()));
    blocks_.resize(std::max<std::size_t>(blocks_.size(), unused_.back() + 1));
    Block& block = blocks_[unused_.back()] = {span, static_cast<std::uint16_t>(cell)};
    block.free = block.cells();
    open.push_back(unused_.back());
    unused_.pop_back();
    return true;
  }

  void collect(std::uint64_t live) {
    run_->add_collection(live, false, true);
    for (std::vector<Place>& open : open_) open.clear();
    unused_.clear();
    std::uint64_t held = 0;
    for (auto place = static_cast<Place>(blocks_.size()); --place != 0;) {
      Block& block = blocks_[place];
      if (block.live == 0) {
        free_blocks_ += std::exchange(block.span, 0);
        unused_.push_back(place);
        continue;
      }
      held += block.span * block_size;
      block.free = block.cells() - block.live;
      if (block.free != 0) open_[block.cell / cell_step].push_back(place);
    }
    run_->wasted_bytes = std::max(run_->wasted_bytes, held - std::min(held, live));
  }

  Run* run_;
  std::uint64_t free_blocks_;
  std::vector<Block> blocks_{1};  ///< The first takes what comes after the memory has run out.
  std::vector<Place> unused_;
  std::array<std::vector<Place>, largest_cell / cell_step + 1> open_;  ///< Those with a free cell.
};

class MarkSweep final : public Collector {
 public:
  explicit MarkSweep(std::span<Run> runs) : heaps_(runs.begin(), runs.end()) {}

  void allocate(const Object& object, std::uint64_t live) override {
    places_.resize(std::max(places_.size(), (object.handle + std::size_t{1}) * heaps_.size()));
    const std::uint64_t cell = object.size <= largest_cell ? cell_for(object.size) : 0;
    BlockHeap::Place* place = places_of(object);
    for (BlockHeap& heap : heaps_) *place++ = heap.allocate(object.size, cell, live);
  }
  void resize(const Object& object, std::uint64_t old_size, std::uint64_t live) override {
    if (object.size <= old_size) return;
    const std::vector<BlockHeap::Place> old(places_of(object), places_of(object) + heaps_.size());
    allocate(object, live);
    release(old.data());
  }
  void die(const Object& object) override { release(places_of(object)); }

 private:
  BlockHeap::Place* places_of(const Object& object) {
    return &places_[object.handle * heaps_.size()];
  }
  void release(const BlockHeap::Place* place) {
    for (BlockHeap& heap : heaps_) heap.release(*place++);
  }

  std::vector<BlockHeap> heaps_;
  std::vector<BlockHeap::Place> places_;  ///< By handle, and then by run.
};

}  // namespace

const CollectorKind mark_sweep{
    "mark-sweep", false, [](std::span<Run> runs, const Policy&) -> std::unique_ptr<Collector> {
      return std::make_unique<MarkSweep>(runs);
    }};

}  // namespace telltale::analysis::simulation

#include "trace/scan/ordered_block.hpp"

#include <algorithm>

#include "trace/scan/insertion_sort.hpp"
#include "trace/scan/radix_sort.hpp"

namespace telltale::trace {
namespace {

void sort_scattered(std::span<Slot> slots) {
  const auto [first, last] = std::ranges::minmax(slots, {}, &Slot::key);
  const auto distance = [least = static_cast<std::uint64_t>(first.key)](const Slot& slot) {
    return static_cast<std::uint64_t>(slot.key) - least;
  };
  std::vector<Slot> spare(slots.size());
  if (radix_sort(slots, std::span(spare), distance(last), distance).data() == spare.data()) {
    std::copy(spare.begin(), spare.end(), slots.begin());
  }
}

/// Spans that nest are nearly in order already, which suits an insertion sort.
void sort_by_key(std::span<Slot> slots) {
  if (!try_insertion_sort(slots, &Slot::key, 8)) sort_scattered(slots);
}

}  // namespace

void OrderedBlock::load(const Block& block, const Selection& selection, Time floor) {
  decoder_.decode(block, selection, rows_);
  list_by_sequence(block);
  const std::span slots(slots_.data(), count_);
  if (order_ == Order::time) return sort_by_key(slots);
  for (Slot& slot : slots) slot.key = floor = std::max(floor, slot.key);
}

void OrderedBlock::list_by_sequence(const Block& block) {
  constexpr std::uint16_t absent = UINT16_MAX;
  count_ = 0;
  for (const Batch& batch : rows_.batches) count_ += batch.size;
  if (slots_.size() < block.count) slots_.resize(block.count);
  const std::span slots(slots_.data(), block.count);
  // With one batch the rows are in the stream's order as they are.
  const bool scatters = rows_.batches.size() > 1;
  const bool is_sparse = scatters && count_ != block.count;
  if (is_sparse) std::ranges::fill(slots, Slot{0, 0, absent, 0});
  const std::uint64_t first = block.first_sequence;
  for (std::size_t i = 0; i < rows_.batches.size(); ++i) {
    const Batch batch = rows_.batches[i];
    const auto list = [&](auto key_of) {
      for (std::size_t row = 0; row < batch.size; ++row) {
        const std::size_t place = batch.sequences[row] - first;
        slots[scatters ? place : row] = {key_of(row), static_cast<std::uint16_t>(place),
                                         static_cast<std::uint16_t>(i),
                                         static_cast<std::uint16_t>(row)};
      }
    };
    if (order_ == Order::stream) {
      list([](std::size_t) { return earliest_time; });
    } else if (order_ == Order::merged && !batch.durations.empty()) {
      list([&](std::size_t row) { return batch.times[row] + batch.durations[row]; });
    } else {
      list([&](std::size_t row) { return batch.times[row]; });
    }
  }
  if (!is_sparse) return;
  std::size_t kept = 0;
  for (const Slot slot : slots) {
    slots[kept] = slot;
    kept += slot.batch != absent ? 1 : 0;
  }
}

}  // namespace telltale::trace

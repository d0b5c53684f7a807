#include "format/row_sorter.hpp"

#include <algorithm>

#include "format/column.hpp"

namespace telltale::format {
namespace {

/// The size that the lengths in a row give it; 0 if one is not a whole number of elements.
std::uint64_t size_with_data(const std::uint8_t* row, const SortedRun& run) {
  const Layout& layout = *run.layout;
  std::uint64_t size = run.fixed_size;
  const std::uint8_t* field = row + run.fixed_size - layout.fields_size;
  for (std::size_t i = 0; i < layout.field_count; ++i) {
    const std::uint8_t type = layout.field_types[i];
    if (is_variable(type)) {
      const auto length = load<std::uint32_t>(field);
      if ((length & (field_size(element_type(type)) - 1)) != 0) return 0;
      size += length;
    }
    field += field_size(type);
  }
  return size;
}

}  // namespace

RowSorter::RowSorter(Carver& memory, std::size_t row_bytes)
    : run_of_tag_(memory.take<std::uint16_t>(UINT16_MAX + 1)),
      runs_(memory.take<SortedRun>(max_events_in(row_bytes))),
      order_(memory.take<std::uint16_t>(max_events_in(row_bytes))),
      offsets_(memory.take<RowOffset>(max_events_in(row_bytes))),
      sorted_(memory.take<RowOffset>(max_events_in(row_bytes))),
      ticks_(memory.take<std::uint64_t>(max_events_in(row_bytes))) {}

void RowSorter::sort(Bytes rows, const Layouts& layouts) {
  const bool alone = rows.size() >= row_header_size && load<std::uint16_t>(rows.data() + 2) == 0;
  rows = rows.first(std::min(rows.size(), alone ? max_row_size : max_chunk_size));
  std::size_t position = 0;
  while (take_rows(rows, position, layouts)) take_streak(rows, position);
  // The row that stopped the walk may have been the first of its run.
  if (run_count_ != 0 && runs_[run_count_ - 1].count == 0) --run_count_;
  sort_offsets();
}

inline SortedRun* RowSorter::find_run(std::uint16_t tag, const Layouts& layouts) {
  // The table is never cleared: an entry counts only if the run that it names agrees.
  const std::size_t known = run_of_tag_[tag];
  if (known < run_count_ && runs_[known].tag == tag) [[likely]] {
    return runs_ + known;
  }
  const Layout& layout = layouts[tag & row_type_mask];
  if (!layout.defined || (tag & row_type_mask) == 0) return nullptr;
  if ((tag & row_open) != 0 && !layout.is_span()) return nullptr;
  run_of_tag_[tag] = static_cast<std::uint16_t>(run_count_);
  runs_[run_count_] = {&layout,
                       tag,
                       static_cast<std::uint16_t>(layout.fields_offset(tag) + layout.fields_size),
                       0,
                       0,
                       layout.has_stamp(tag) && (tag & row_given) == 0,
                       layout.variable_count != 0};
  return runs_ + run_count_++;
}

// Takes a few rows of any types. No branch depends on which fixed-size type comes next, so a random
// mix costs no mispredictions. False if there is nothing more to take.
bool RowSorter::take_rows(Bytes rows, std::size_t& position, const Layouts& layouts) {
  constexpr std::size_t rows_between_streaks = 32;
  static constexpr std::uint64_t no_stamp = 0;
  for (std::size_t i = 0; i < rows_between_streaks; ++i) {
    const std::size_t room = rows.size() - position;
    if (room < row_header_size) return false;
    const std::uint8_t* row = rows.data() + position;
    const std::size_t size = load<std::uint16_t>(row + 2);
    SortedRun* run = find_run(load<std::uint16_t>(row), layouts);
    if (run == nullptr || run->fixed_size > room) return false;
    const std::uint64_t expected = run->has_data ? size_with_data(row, *run) : run->fixed_size;
    const bool alone = size == 0 && position == 0;
    if (expected == 0 || expected > room || (expected != size && !alone)) return false;
    ++run->count;
    order_[count_] = static_cast<std::uint16_t>(run - runs_);
    offsets_[count_++] = static_cast<RowOffset>(position);
    const std::array<const void*, 2> stamp{&no_stamp, row + row_header_size};
    ticks_[tick_count_] = load<std::uint64_t>(stamp[run->has_ticks ? 1 : 0]);
    tick_count_ += run->has_ticks ? 1 : 0;
    if (alone) return false;
    position += size;
  }
  return true;
}

// Takes the rows that repeat the last one's tag and size. Here the next row's place is known
// without waiting for a load, which is what bounds the loop above.
void RowSorter::take_streak(Bytes rows, std::size_t& position) {
  const std::uint16_t run_index = order_[count_ - 1];
  SortedRun& run = runs_[run_index];
  if (run.has_data) return;
  const std::size_t size = run.fixed_size;
  const std::uint32_t header = run.tag | std::uint32_t{run.fixed_size} << 16;
  const std::size_t last = rows.size() - size;
  // A row with no stamp may be shorter than one.
  const bool has_ticks = run.has_ticks;
  std::uint64_t* ticks = ticks_ + tick_count_;
  std::uint16_t* order = order_ + count_;
  RowOffset* offsets = offsets_ + count_;
  std::size_t taken = 0;
  std::size_t at = position;
  for (; at <= last && load<std::uint32_t>(rows.data() + at) == header; at += size, ++taken) {
    order[taken] = run_index;
    offsets[taken] = static_cast<RowOffset>(at);
    if (has_ticks) ticks[taken] = load<std::uint64_t>(rows.data() + at + row_header_size);
  }
  position = at;
  run.count = static_cast<std::uint16_t>(run.count + taken);
  count_ += taken;
  tick_count_ += has_ticks ? taken : 0;
}

void RowSorter::sort_offsets() {
  if (run_count_ == 1) {
    runs_[0].end = runs_[0].count;
    return;
  }
  std::size_t start = 0;
  for (SortedRun& run : std::span(runs_, run_count_)) {
    run.end = static_cast<std::uint16_t>(start);
    start += run.count;
  }
  for (std::size_t i = 0; i < count_; ++i) sorted_[runs_[order_[i]].end++] = offsets_[i];
}

}  // namespace telltale::format

#include "guest/format/row_sorter.hpp"

#include <algorithm>

#include "guest/format/column.hpp"

namespace telltale::format {
namespace {

std::size_t stated_size(const std::uint8_t* row) { return load<std::uint16_t>(row + 2); }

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
      order_(memory.take<std::uint64_t>(max_events_in(row_bytes))),
      offsets_(memory.take<RowOffset>(max_events_in(row_bytes))),
      sorted_(memory.take<RowOffset>(max_events_in(row_bytes))),
      ticks_(memory.take<std::uint64_t>(max_events_in(row_bytes))) {}

void RowSorter::sort(Bytes rows, const Layouts& layouts) {
  if (rows.size() < row_header_size) return;
  if (stated_size(rows.data()) == 0) {
    take_large_row(rows.first(std::min(rows.size(), max_row_size)), layouts);
    return;
  }
  rows = rows.first(std::min(rows.size(), max_chunk_size));
  take_rows(rows, layouts);
  // Lengths are checked afterwards, run by run, where the branches are predictable.
  const std::size_t sound_size = first_row_with_bad_lengths(rows);
  if (sound_size != rows.size()) take_rows(rows.first(sound_size), layouts);
}

inline SortedRun* RowSorter::find_run(std::uint16_t tag, const Layouts& layouts) {
  // The table is never cleared: an entry counts only if the run that it names agrees.
  const std::size_t known = run_of_tag_[tag];
  if (known < run_count_ && runs_[known].tag == tag) [[likely]] {
    return runs_ + known;
  }
  return add_run(tag, layouts);
}

SortedRun* RowSorter::add_run(std::uint16_t tag, const Layouts& layouts) {
  const Layout& layout = layouts[tag & row_type_mask];
  if (!layout.defined || (tag & row_type_mask) == 0) return nullptr;
  if ((tag & row_open) != 0 && !layout.is_span()) return nullptr;
  const auto fixed_size =
      static_cast<std::uint16_t>(layout.fields_offset(tag) + layout.fields_size);
  run_of_tag_[tag] = static_cast<std::uint16_t>(run_count_);
  runs_[run_count_] = {
      .layout = &layout,
      .tag = tag,
      .fixed_size = fixed_size,
      .data_limit = static_cast<std::uint16_t>(layout.variable_count != 0 ? UINT16_MAX : 0),
      .has_ticks = layout.has_stamp(tag) && (tag & row_given) == 0};
  return runs_ + run_count_++;
}

void RowSorter::take_large_row(Bytes rows, const Layouts& layouts) {
  SortedRun* run = add_run(load<std::uint16_t>(rows.data()), layouts);
  const bool fits = run != nullptr && run->fixed_size <= rows.size();
  const std::uint64_t size = fits ? size_with_data(rows.data(), *run) : 0;
  if (size == 0 || size > rows.size()) {
    run_count_ = 0;
    return;
  }
  count_ = run->count = run->end = 1;
  sorted_[0] = 0;
  if (run->has_ticks) ticks_[tick_count_++] = load<std::uint64_t>(rows.data() + row_header_size);
}

// No branch here depends on which type comes next, so a random mix costs no mispredictions.
void RowSorter::take_rows(Bytes rows, const Layouts& layouts) {
  run_count_ = 0;
  std::size_t count = 0;
  std::uint64_t* tick = ticks_;
  for (std::size_t position = 0; position + row_header_size <= rows.size(); ++count) {
    const std::uint8_t* row = rows.data() + position;
    prefetch_rows_beyond(row);
    const std::size_t size = stated_size(row);
    SortedRun* run = find_run(load<std::uint16_t>(row), layouts);
    if (run == nullptr || size - run->fixed_size > run->data_limit ||
        position + size > rows.size()) {
      break;
    }
    ++run->count;
    order_[count] = static_cast<std::uint64_t>(run - runs_);
    offsets_[count] = static_cast<RowOffset>(position);
    // Stored for every row, and kept if it is a stamp.
    const bool readable = position + row_header_size + sizeof *tick <= rows.size();
    *tick = readable ? load<std::uint64_t>(row + row_header_size) : 0;
    tick += static_cast<std::size_t>(run->has_ticks);
    position += size;
  }
  count_ = count;
  tick_count_ = static_cast<std::size_t>(tick - ticks_);
  // The row that stopped the walk may have been the first of its run.
  if (run_count_ != 0 && runs_[run_count_ - 1].count == 0) --run_count_;
  sort_offsets();
}

void RowSorter::sort_offsets() {
  if (run_count_ == 1) {
    runs_[0].end = runs_[0].count;
    std::copy_n(offsets_, count_, sorted_);
    return;
  }
  std::uint32_t start = 0;
  for (SortedRun& run : std::span(runs_, run_count_)) {
    run.end = start;
    start += run.count;
  }
  for (std::size_t i = 0; i < count_; ++i) sorted_[runs_[order_[i]].end++] = offsets_[i];
}

// Returns `rows.size()` if there is none.
std::size_t RowSorter::first_row_with_bad_lengths(Bytes rows) const {
  std::size_t first = rows.size();
  for (const SortedRun& run : runs()) {
    if (run.data_limit == 0) continue;
    for (const std::size_t offset : offsets(run)) {
      if (size_with_data(&rows[offset], run) != stated_size(&rows[offset]))
        first = std::min(first, offset);
    }
  }
  return first;
}

}  // namespace telltale::format

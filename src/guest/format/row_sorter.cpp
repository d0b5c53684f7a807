#include "guest/format/row_sorter.hpp"

#include <algorithm>

#include "guest/format/column.hpp"

namespace telltale::format {
namespace {

std::size_t stated_size(const std::uint8_t* row) { return load<std::uint16_t>(row + 2); }

/// Where the rows of a run keep the lengths of their strings, bytes and arrays.
class LengthFields {
 public:
  explicit LengthFields(const SortedRun& run) : fixed_size_(run.fixed_size()) {
    std::size_t place = fixed_size_ - run.layout->fields_size;
    for (const std::uint8_t type :
         std::span(run.layout->field_types).first(run.layout->field_count)) {
      if (is_variable(type)) {
        fields_[count_++] = {static_cast<std::uint16_t>(place),
                             static_cast<std::uint16_t>(field_size(element_type(type)) - 1)};
      }
      place += field_size(type);
    }
  }

  /// The size that they give a row; 0 if one is not a whole number of elements.
  [[nodiscard]] std::uint64_t size_of(const std::uint8_t* row) const {
    return size_from(std::span(fields_).first(count_), row);
  }

  /// Where the first of these rows is whose stated size is another, or else `rows.size()`.
  [[nodiscard]] std::size_t first_misfit(Bytes rows, std::span<const RowOffset> offsets) const {
    const auto search = [&](const auto fields) {
      for (const std::size_t offset : offsets) {
        if (size_from(fields, &rows[offset]) != stated_size(&rows[offset])) [[unlikely]]
          return offset;
      }
      return rows.size();
    };
    // One such field is usual, and needs no inner loop.
    return count_ == 1 ? search(std::array{fields_[0]}) : search(std::span(fields_).first(count_));
  }

 private:
  struct Field {
    std::uint16_t place;
    std::uint16_t odd_bytes;
  };

  [[nodiscard]] std::uint64_t size_from(const auto& fields, const std::uint8_t* row) const {
    std::uint64_t size = fixed_size_;
    for (const Field& field : fields) {
      const auto length = load<std::uint32_t>(row + field.place);
      if ((length & field.odd_bytes) != 0) return 0;
      size += length;
    }
    return size;
  }

  std::size_t fixed_size_;
  std::size_t count_ = 0;
  std::array<Field, TELLTALE_MAX_FIELDS> fields_;
};

}  // namespace

RowSorter::RowSorter(Carver& memory, std::size_t row_bytes, const Kernels& kernels)
    : kernels_(kernels),
      run_of_tag_(memory.take<std::uint16_t>(UINT16_MAX + 1)),
      runs_(memory.take<SortedRun>(max_events_in(row_bytes))),
      run_counts_(memory.take<std::uint16_t>(max_events_in(row_bytes))),
      order_(memory.take<std::uint16_t>(max_events_in(row_bytes))),
      offsets_(memory.take<RowOffset>(max_events_in(row_bytes))),
      ticks_(memory.take<std::uint64_t>(max_events_in(row_bytes))),
      sorted_(memory.take<RowOffset>(max_events_in(row_bytes) + sorting_slack)) {}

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

/// False if the tag has a run already, or no row can have it.
bool RowSorter::add_run(std::uint16_t tag, const Layouts& layouts) {
  if (run_of_tag_[tag] < run_count_ && runs_[run_of_tag_[tag]].tag() == tag) return false;
  const Layout& layout = layouts[tag & row_type_mask];
  if (!layout.defined || (tag & row_type_mask) == 0) return false;
  if ((tag & row_open) != 0 && !layout.is_span()) return false;
  const auto fixed_size =
      static_cast<std::uint32_t>(layout.fields_offset(tag) + layout.fields_size);
  run_of_tag_[tag] = static_cast<std::uint16_t>(run_count_);
  runs_[run_count_] = {.least_key = std::uint32_t{tag} << 16 | fixed_size,
                       .data_limit = layout.variable_count != 0 ? UINT16_MAX - fixed_size : 0,
                       .has_ticks = layout.has_stamp(tag) && (tag & row_given) == 0,
                       .layout = &layout};
  ++run_count_;
  return true;
}

void RowSorter::take_large_row(Bytes rows, const Layouts& layouts) {
  SortedRun& run = runs_[0];
  const bool fits =
      add_run(load<std::uint16_t>(rows.data()), layouts) && run.fixed_size() <= rows.size();
  const std::uint64_t size = fits ? LengthFields(run).size_of(rows.data()) : 0;
  if (size == 0 || size > rows.size()) {
    run_count_ = 0;
    return;
  }
  count_ = run.count = run.end = 1;
  sorted_[0] = 0;
  if (run.has_ticks) ticks_[tick_count_++] = load<std::uint64_t>(rows.data() + row_header_size);
}

// Neither a branch nor the address of a store depends here on which type comes next, and all that
// the loop needs fits in registers. Only `NearEnd`, for the last few bytes, has no room for a
// stamp. Returns whether it reached the end, which the last row may overrun.
template <bool NearEnd>
[[gnu::noinline]] bool RowSorter::take_known_rows(Bytes rows, std::size_t& position) {
  constexpr std::size_t read_size = row_header_size + (NearEnd ? 0 : sizeof *ticks_);
  constexpr std::size_t prefetch_distance = 2048;
  if (position + read_size > rows.size()) return true;
  const auto first = reinterpret_cast<std::uintptr_t>(rows.data());
  const std::uintptr_t last = first + rows.size() - read_size;
  // For all the compiler knows, each store below could change a member.
  const std::uint16_t* const run_of_tag = run_of_tag_;
  const std::size_t run_count = run_count_;
  const SortedRun* const runs = runs_;
  std::uint16_t* const order = order_;
  RowOffset* const offsets = offsets_;
  std::uint64_t* const ticks = ticks_;
  std::size_t count = count_;
  std::uintptr_t at = first + position;
  do {
    const auto* const row = reinterpret_cast<const std::uint8_t*>(at);
    const std::uint32_t size = load<std::uint16_t>(row + 2);
    // Each row waits for this load, so it goes first, from an address that needs no addition.
    asm volatile("" : : "r"(size) : "memory");
    prefetch(at + prefetch_distance);
    offsets[count] = static_cast<RowOffset>(at - first);
    ticks[count] = NearEnd ? 0 : load<std::uint64_t>(row + row_header_size);
    const std::uint32_t tag = load<std::uint16_t>(row);
    const std::size_t index = order[count] = run_of_tag[tag];
    if (__builtin_expect(index >= run_count, 0)) break;
    if (__builtin_expect((tag << 16 | size) - runs[index].least_key > runs[index].data_limit, 0))
      break;
    at += size;
    ++count;
  } while (at <= last);
  count_ = count;
  position = at - first;
  return at > last;
}

void RowSorter::take_rows(Bytes rows, const Layouts& layouts) {
  run_count_ = count_ = 0;
  std::size_t position = 0;
  std::size_t last_run_began = SIZE_MAX;
  while (!(take_known_rows<false>(rows, position) && take_known_rows<true>(rows, position))) {
    // One try for each row, however a live ring's rows change meanwhile.
    if (last_run_began == position || !add_run(load<std::uint16_t>(&rows[position]), layouts))
      break;
    last_run_began = position;
  }
  if (position > rows.size()) --count_;
  sort_offsets();
  keep_only_ticks();
}

void RowSorter::sort_offsets() {
  kernels_.sort_by_run(order(), offsets_, sorted_, {run_counts_, run_count_});
  std::uint16_t end = 0;
  for (std::size_t i = 0; i < run_count_; ++i) {
    runs_[i].count = run_counts_[i];
    runs_[i].end = end += run_counts_[i];
  }
  // The row that stopped the walk may have been the first of its run.
  if (run_count_ != 0 && runs_[run_count_ - 1].count == 0) --run_count_;
}

/// So far every row has what lies where its stamp would.
void RowSorter::keep_only_ticks() {
  tick_count_ = 0;
  for (const SortedRun& run : runs()) tick_count_ += run.has_ticks ? run.count : 0;
  if (tick_count_ == 0 || tick_count_ == count_) return;
  std::uint64_t* kept = ticks_;
  for (std::size_t i = 0, count = count_; i < count; ++i) {
    *kept = ticks_[i];
    kept += runs_[order_[i]].has_ticks ? 1 : 0;
  }
}

// Returns `rows.size()` if there is none.
std::size_t RowSorter::first_row_with_bad_lengths(Bytes rows) const {
  std::size_t first = rows.size();
  for (const SortedRun& run : runs()) {
    if (run.data_limit != 0)
      first = std::min(first, LengthFields(run).first_misfit(rows, offsets(run)));
  }
  return first;
}

}  // namespace telltale::format

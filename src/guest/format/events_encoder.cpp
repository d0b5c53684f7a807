#include "guest/format/events_encoder.hpp"

#include <algorithm>

#include "guest/format/column_writer.hpp"
#include "guest/format/repeats.hpp"
#include "guest/format/row_sorter.hpp"
#include "guest/format/uniform_rows.hpp"

namespace telltale::format {
namespace {

/// Array elements are widened this many at a time.
constexpr std::size_t widening_step = 8 * group_size;
static_assert(widening_step >= 2 * uniform_slice);

constexpr std::size_t head_bound(std::size_t row_bytes) {
  constexpr std::size_t numbers = 13;
  constexpr std::size_t run_size = 6;
  return numbers * max_number_size + max_stream_name_size + run_size * max_events_in(row_bytes);
}

/// No column is wider than its field in the rows, but for its headers. They weigh most on a
/// one-byte field of a run of one event; in a large array they add less than a quarter.
constexpr std::size_t body_bound(std::size_t row_bytes) {
  return 12 * std::min(row_bytes, max_chunk_size) + row_bytes + row_bytes / 4 + 1024;
}

/// In steps of a fixed length, which the compiler turns into vectors.
template <class Stored>
void widen_all(const std::uint8_t* __restrict stored, std::size_t count,
               std::uint64_t* __restrict values) {
  constexpr std::size_t step = 16;
  std::size_t i = 0;
  for (; i + step <= count; i += step) {
    for (std::size_t k = 0; k < step; ++k) {
      values[i + k] = widen(load<Stored>(stored + (i + k) * sizeof(Stored)));
    }
  }
  for (; i < count; ++i) values[i] = widen(load<Stored>(stored + i * sizeof(Stored)));
}

class BlockEncoder {
 public:
  BlockEncoder(Carver& memory, std::size_t row_bytes, const Kernels& kernels)
      : kernels_(kernels),
        sorter_(memory, row_bytes, kernels),
        values_(memory.take<std::uint64_t>(std::max(max_events_in(row_bytes), widening_step))),
        durations_(memory.take<std::uint64_t>(max_events_in(row_bytes))),
        data_offsets_(memory.take<std::uint32_t>(max_events_in(row_bytes))),
        repeats_(memory, row_bytes),
        elements_(memory.take<std::uint8_t>(std::min(row_bytes, max_chunk_size))),
        uniform_columns_(memory.take<ColumnWriter>(max_uniform_columns)),
        head_room_(sizeof(Frame) + head_bound(row_bytes)),
        head_(memory.take<std::uint8_t>(head_room_)),
        body_(memory.take<std::uint8_t>(body_bound(row_bytes))),
        out_(body_) {}

  Encoded encode(std::uint64_t recording, const StreamState& state, Bytes rows,
                 const Layouts& layouts) {
    rows_ = rows;
    const auto uniform =
        encode_uniform_rows(rows, layouts, kernels_, uniform_columns_, values_, body_);
    if (uniform && ((uniform->tag & row_given) != 0 || cover_ticks(uniform->stamps))) {
      if ((uniform->tag & row_given) != 0) given_ = uniform->stamps;
      min_ticks_ = std::min(min_ticks_, uniform->earliest_start);
      out_ = uniform->end;
      const SortedRun run{.least_key = std::uint32_t{uniform->tag} << 16,
                          .count = static_cast<std::uint16_t>(uniform->count)};
      return seal(recording, state, {&run, 1});
    }
    sorter_.sort(rows, layouts);
    data_room_ = std::min(rows.size(), sorter_.count() == 1 ? max_row_size : max_chunk_size);
    if (sorter_.runs().size() > 1) put_order();
    if (sorter_.count() != 0) put_ticks();
    for (const SortedRun& run : sorter_.runs()) put_run(run);
    return seal(recording, state, sorter_.runs());
  }

 private:
  using Offsets = std::span<const RowOffset>;
  using Values = std::span<const std::uint64_t>;

  void put_integers(Values values) { out_ = put_packed_column(out_, values, kernels_); }

  void put_order() {
    const std::span<const std::uint16_t> order = sorter_.order();
    put_elements({reinterpret_cast<const std::uint8_t*>(order.data()), order.size_bytes()},
                 TELLTALE_U16);
  }

  Range put_stamps(Values stamps) {
    ColumnWriter column(out_, kernels_, ColumnWriter::Bounds::needed);
    column.add(stamps);
    out_ = column.finish(out_);
    return column.range();
  }

  /// False for ticks from 2^63 on, whose signed range is not their range.
  bool cover_ticks(const Range& range) {
    if (range.min < 0) return false;
    if (range.min <= range.max) {
      min_ticks_ = static_cast<std::uint64_t>(range.min);
      max_ticks_ = static_cast<std::uint64_t>(range.max);
    }
    return true;
  }

  void put_ticks() {
    if (cover_ticks(put_stamps(sorter_.ticks()))) return;
    min_ticks_ = std::ranges::min(sorter_.ticks());
    max_ticks_ = std::ranges::max(sorter_.ticks());
  }

  /// The field at `place` in each of a run's rows.
  template <class Stored>
  Values gather(const SortedRun& run, std::size_t place, std::uint64_t* values) const {
    const std::size_t count = run.count;
    const std::uint8_t* first = rows_.data() + place;
    const RowOffset* offsets = sorter_.offsets(run).data();
#pragma GCC unroll 8
    for (std::size_t i = 0; i < count; ++i) values[i] = widen(load<Stored>(first + offsets[i]));
    return {values, count};
  }

  void put_run(const SortedRun& run) {
    const Layout& layout = *run.layout;
    const Offsets offsets = sorter_.offsets(run);
    const bool given = (run.tag() & row_given) != 0;
    if (given) {
      given_.cover(put_stamps(gather<std::uint64_t>(run, row_header_size, values_)));
    }
    if (layout.is_span()) {
      const Values durations = gather<std::uint64_t>(run, row_header_size + 8, durations_);
      put_integers(durations);
      cover_starts(gather<std::uint64_t>(run, row_header_size, values_), durations, given);
    }
    for (std::size_t i = 0; layout.variable_count != 0 && i < offsets.size(); ++i) {
      data_offsets_[i] = offsets[i] + static_cast<std::uint32_t>(run.fixed_size());
    }
    std::size_t place = layout.fields_offset(run.tag());
    for (const std::uint8_t type : std::span(layout.field_types.data(), layout.field_count)) {
      if (is_variable(type)) {
        put_variable_field(offsets, place, type);
      } else {
        with_storage_type(type, [&]<class T>(T) { put_integers(gather<T>(run, place, values_)); });
      }
      place += field_size(type);
    }
  }

  void cover_starts(Values ends, Values durations, bool given) {
    if (given) {
      // With the sign flipped, signed stamps compare as unsigned ones do.
      constexpr std::uint64_t flip = std::uint64_t{1} << 63;
      given_.cover(
          static_cast<std::int64_t>(earliest_start(ends, durations, UINT64_MAX, flip) ^ flip));
    } else {
      min_ticks_ = earliest_start(ends, durations, min_ticks_);
    }
  }

  /// For each row, which of `repeats_` its value is.
  [[gnu::noinline]] Values choose_values(Offsets offsets, std::size_t place) {
    // For all the compiler knows, each store below could change a member.
    const Bytes rows = rows_;
    std::uint32_t* const data_offsets = data_offsets_;
    std::uint64_t* const values = values_;
    std::size_t room = data_room_;
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      const std::size_t offset = data_offsets[i];
      std::size_t length = load<std::uint32_t>(&rows[offsets[i] + place]);
      // Limited again, as the rows of a live ring can change after they were checked.
      if (__builtin_expect(offset + length > rows.size(), 0) || __builtin_expect(length > room, 0))
        length = 0;
      data_offsets[i] = static_cast<std::uint32_t>(offset + length);
      room -= length;
      values[i] = offset << 32 | length;
    }
    data_room_ = room;
    repeats_.choose(rows, {values, offsets.size()});
    return {values, offsets.size()};
  }

  void put_variable_field(Offsets offsets, std::size_t place, std::uint8_t type) {
    put_integers(choose_values(offsets, place));
    put_integers(repeats_.lengths());
    if (!is_array(type)) {
      out_ = put_column_header(out_, ColumnKind::bytes, repeats_.size(), repeats_.size());
      out_ = repeats_.join(out_);
    } else if (repeats_.lengths().size() == 1) {
      put_elements(repeats_.at(0), element_type(type));
    } else {
      put_elements({elements_, repeats_.join(elements_)}, element_type(type));
    }
  }

  void put_elements(Bytes data, std::uint8_t element) {
    ColumnWriter column(out_, kernels_, ColumnWriter::Bounds::not_needed);
    with_storage_type(element, [&]<class T>(T) {
      while (data.size() >= sizeof(T)) {
        const std::size_t count = std::min(data.size() / sizeof(T), widening_step);
        widen_all<T>(data.data(), count, values_);
        column.add({values_, count});
        data = data.subspan(count * sizeof(T));
      }
    });
    out_ = column.finish(out_);
  }

  [[nodiscard]] EventsExtent extent(std::span<const SortedRun> runs) const {
    std::uint64_t count = 0;
    for (const SortedRun& run : runs) count += run.count;
    const bool any_given = given_.min <= given_.max;
    return {.count = count,
            .min_ticks = min_ticks_ <= max_ticks_ ? min_ticks_ : 0,
            .max_ticks = max_ticks_,
            .min_given = any_given ? given_.min : 0,
            .max_given = any_given ? given_.max : 0,
            .run_count = runs.size()};
  }

  /// The head is known last, so it is built aside and moved up against the body.
  Encoded seal(std::uint64_t recording, StreamState state, std::span<const SortedRun> runs) {
    state.name = {state.name.data(), std::min(state.name.size(), max_stream_name_size)};
    ByteWriter head({head_, head_room_});
    put_record(head, state);
    const EventsExtent events = extent(runs);
    put_record(head, events);
    for (const SortedRun& run : runs) put_record(head, Run{run.tag(), run.count});
    std::memmove(body_ - head.size(), head_, head.size());
    const Buffer block(body_ - head.size() - sizeof(Frame), out_ + block_alignment);
    const auto body_size = static_cast<std::size_t>(out_ - body_);
    return {seal_block(block, BlockKind::events, recording, head.size(), body_size), events.count};
  }

  const Kernels& kernels_;
  RowSorter sorter_;
  std::uint64_t* values_;
  std::uint64_t* durations_;
  std::uint32_t* data_offsets_;  ///< For each row of the run, where its next field's data is.
  Repeats repeats_;
  std::uint8_t* elements_;
  ColumnWriter* uniform_columns_;
  std::size_t head_room_;
  std::uint8_t* head_;
  std::uint8_t* body_;  ///< Straight after the head's room.
  std::uint8_t* out_;
  Bytes rows_;
  std::size_t data_room_ = 0;
  std::uint64_t min_ticks_ = UINT64_MAX;
  std::uint64_t max_ticks_ = 0;
  Range given_;
};

}  // namespace

std::size_t encoder_scratch_size(std::size_t row_bytes) {
  Carver measure;
  const BlockEncoder encoder(measure, row_bytes, portable_kernels);
  return measure.size();
}

Encoded encode_events(std::uint64_t recording, const StreamState& state, Bytes rows,
                      const Layouts& layouts, Buffer scratch, const Kernels& kernels) {
  // Carved for the same size each time where there is room, so that the same pages are touched.
  const std::size_t usual = std::max(rows.size(), max_chunk_size);
  const bool roomy = scratch.size() >= encoder_scratch_size(usual);
  if (!roomy && scratch.size() < encoder_scratch_size(rows.size())) return {};
  Carver memory(scratch.data());
  return BlockEncoder(memory, roomy ? usual : rows.size(), kernels)
      .encode(recording, state, rows, layouts);
}

}  // namespace telltale::format

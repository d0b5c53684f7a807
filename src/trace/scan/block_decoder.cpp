#include "trace/scan/block_decoder.hpp"

namespace telltale::trace {
namespace {

using Stamps = BlockDecoder::Run::Stamps;

/// The first `size` items, with whatever they held: clearing them would cost as much as decoding.
template <class Item>
std::span<Item> room_for(std::vector<Item>& items, std::size_t size) {
  if (items.size() < size) items.resize(size);
  return {items.data(), size};
}

/// Columns start at cache lines and fill them, since a vector that straddles two costs twice.
constexpr std::size_t line_words = 8;

constexpr std::size_t in_whole_lines(std::size_t words) {
  return format::round_up(words, line_words);
}

format::Values lines_for(std::vector<std::uint64_t>& words, std::size_t size) {
  std::uint64_t* const start = room_for(words, in_whole_lines(size) + line_words).data();
  const std::size_t word = reinterpret_cast<std::uintptr_t>(start) / sizeof *start;
  return {start + (in_whole_lines(word) - word), size};
}

format::Values writable(std::span<const std::uint64_t> values) {
  return {const_cast<std::uint64_t*>(values.data()), values.size()};
}

}  // namespace

void BlockDecoder::decode(const Block& block, const Selection& selection, Rows& rows) {
  const bool in_window = selection.keeps_all_of(block);
  const bool whole = in_window && block.skip == 0;
  const Needs needs{selection.times || !in_window, selection.sequences || block.skip != 0};
  if (!decode_whole(block, selection, needs, whole ? rows : whole_)) {
    rows.batches.clear();
  } else if (!whole) {
    select(block, selection, rows);
  }
}

std::optional<BlockDecoder::Stored> BlockDecoder::stored(const Block& block) {
  Selection everything(store_, {});
  everything.stamps = true;
  if (!decode_whole(block, everything, {true, true}, whole_)) return std::nullopt;
  return Stored{head_.state, runs_, &whole_, stamps_.data(), lengths_.data()};
}

bool BlockDecoder::decode_whole(const Block& block, const Selection& selection, Needs needs,
                                Rows& rows) {
  const auto stored = block_reader_.read(block.place);
  const auto head = stored ? format::parse_events_head(stored->head()) : std::nullopt;
  if (head) head_ = *head;
  if (!head || !read_runs(block, selection)) {
    store_.late_damage.note(store_, block, damaged_events_text);
    return false;
  }
  lay_out(block, selection, needs, rows);

  workspace_.reset();
  format::EventsDecoder decoder(head_, stored->body(), workspace_);
  const bool all_given = ticked_count_ == 0 && !has_untimed_;
  places_ = decoder.places(needs.sequences || (needs.times && !all_given));
  ticks_ = lines_for(tick_room_, needs.times ? ticked_count_ : 0);
  decoder.ticks(ticks_);
  read_columns(decoder, needs, rows);
  if (!decoder.finished()) {
    store_.late_damage.note(store_, block, "this events block does not decode");
    return false;
  }

  const Clock& clock = store_.recording_of(block).clock;
  const bool all_ticked = ticked_count_ == block.count;
  clock.from_ticks(
      ticks_, block.floor_ticks != 0 ? block.lead : earliest_time,
      all_ticked && runs_.size() == 1 ? times_ : room_for(tick_times_, ticks_.size()).data());
  if (needs.sequences) number_events(block);
  if (!needs.times) return true;
  if (all_ticked) {
    place_ticked();
  } else if (all_given) {
    place_given(clock);
  } else {
    place_mixed(block, clock);
  }
  finish_spans(block, clock, selection.stamps);
  const Correction& correction = store_.processes[store_.streams[block.stream].process].correction;
  if (!correction.none()) correct_times(correction);
  return true;
}

void BlockDecoder::correct_times(const Correction& correction) {
  for (const Run& run : runs_) {
    if (!run.wanted) continue;
    correct(correction, {times_ + run.first, run.count},
            run.layout->is_span() ? durations_ + run.first : nullptr);
  }
}

bool BlockDecoder::read_runs(const Block& block, const Selection& selection) {
  const Catalogue& catalogue = store_.recording_of(block).catalogue;
  runs_.clear();
  ticked_count_ = 0;
  has_untimed_ = has_spans_ = false;
  std::uint32_t first = 0;
  format::ByteReader in(head_.runs);
  for (std::uint64_t i = 0; i < head_.extent.run_count; ++i) {
    const auto run = format::get_record<format::Run>(in);
    const auto tag = static_cast<std::uint16_t>(run.tag);
    const TypeId* type = catalogue.types.find(tag & format::row_type_mask);
    if (type == nullptr) return false;
    const format::Layout& layout = store_.names.layout(*type);
    const Stamps untimed_or_ticks = layout.has_stamp(tag) ? Stamps::ticks : Stamps::none;
    const Stamps stamps = (tag & format::row_given) != 0 ? Stamps::given : untimed_or_ticks;
    const auto count = static_cast<std::uint32_t>(run.count);
    runs_.push_back({tag, stamps, selection.wants(*type), *type, &layout, first, count});
    first += count;
    ticked_count_ += stamps == Stamps::ticks ? count : 0;
    has_untimed_ = has_untimed_ || stamps == Stamps::none;
    has_spans_ = has_spans_ || (layout.is_span() && runs_.back().wanted);
  }
  return first == block.count && head_.state.first_sequence == block.first_sequence;
}

/// Makes the batches, pointing at memory that is yet to be filled.
void BlockDecoder::lay_out(const Block& block, const Selection& selection, Needs needs,
                           Rows& rows) {
  const auto wants_field = [&](std::size_t field) { return (selection.fields >> field & 1) != 0; };
  const std::size_t count = block.count;
  std::size_t value_count = (has_spans_ ? 3 : 2) * in_whole_lines(count);
  std::size_t column_count = 0;
  for (const Run& run : runs_) {
    for (std::size_t i = 0; run.wanted && i < run.layout->field_count; ++i, ++column_count) {
      value_count += wants_field(i) ? in_whole_lines(run.count) : 0;
    }
  }
  std::uint64_t* next = lines_for(rows.values, value_count).data();
  const auto take = [&](std::size_t size) {
    return std::exchange(next, next + in_whole_lines(size));
  };
  times_ = reinterpret_cast<Time*>(take(count));
  sequences_ = take(count);
  durations_ = reinterpret_cast<Time*>(take(has_spans_ ? count : 0));
  room_for(stamps_, count);
  room_for(lengths_, count);

  rows.batches.clear();
  rows.columns.clear();
  rows.columns.reserve(column_count);
  for (const Run& run : runs_) {
    if (!run.wanted) continue;
    Batch batch;
    batch.type = run.type;
    batch.process = store_.streams[block.stream].process;
    batch.stream = block.stream;
    batch.size = run.count;
    batch.open = run.layout->is_span() && ((run.tag & format::row_open) != 0 ||
                                           (head_.state.flags & format::stream_open_spans) != 0);
    batch.given = run.stamps == Stamps::given;
    if (needs.times) batch.times = {times_ + run.first, run.count};
    if (needs.times && run.layout->is_span()) batch.durations = {durations_ + run.first, run.count};
    if (needs.sequences) batch.sequences = {sequences_ + run.first, run.count};
    for (std::size_t i = 0; i < run.layout->field_count; ++i) {
      const std::size_t size = wants_field(i) ? run.count : 0;
      rows.columns.push_back({{take(size), size}, {}});
    }
    batch.columns = std::span(rows.columns).last(run.layout->field_count);
    rows.batches.push_back(batch);
  }
}

void BlockDecoder::read_columns(format::EventsDecoder& decoder, Needs needs, Rows& rows) {
  Column* column = rows.columns.data();
  std::size_t data_size = 0;
  for (const Run& run : runs_) {
    // An untimed event may take its time from an event that is not wanted.
    const bool timed = needs.times && (run.wanted || has_untimed_);
    const std::size_t count = timed ? run.count : 0;
    if (run.stamps == Stamps::given) decoder.integers({stamps_.data() + run.first, count});
    if (run.layout->is_span()) decoder.integers({lengths_.data() + run.first, count});
    for (std::size_t i = 0; i < run.layout->field_count; ++i) {
      const format::Bytes data = decoder.field(
          run.layout->field_types[i], run.wanted ? writable(column->values) : format::Values{});
      if (!run.wanted) continue;
      if (!column->values.empty()) column->data = format::as_text(data);
      data_size += (column++)->data.size();
    }
  }
  // The rows outlive this block's bytes.
  rows.data.resize(decoder.ok() ? data_size : 0);
  if (rows.data.empty()) return;
  char* next = rows.data.data();
  for (Column& variable : rows.columns) {
    char* const start =
        std::exchange(next, std::copy(variable.data.begin(), variable.data.end(), next));
    variable.data = {start, next};
  }
}

void BlockDecoder::number_events(const Block& block) {
  const std::uint64_t first = block.first_sequence;
  std::uint64_t* const sequences = sequences_;
  if (places_.empty()) {
    // A line at a time, as vectors that do not wait for each other.
    using Pair = std::uint64_t __attribute__((vector_size(16)));
    std::array<Pair, line_words / 2> pairs{{{0, 1}, {2, 3}, {4, 5}, {6, 7}}};
    for (Pair& pair : pairs) pair += first;
    for (std::size_t i = 0, count = block.count; i < count; i += line_words) {
#pragma GCC unroll 4
      for (std::size_t k = 0; k < pairs.size(); ++k) {
        format::store(sequences + i + 2 * k, pairs[k]);
        pairs[k] += line_words;
      }
    }
    return;
  }
  const std::uint16_t* const places = places_.data();
  for (const Run& run : runs_) {
    const std::size_t end = run.wanted ? run.first + run.count : 0;
#pragma GCC unroll 4
    for (std::size_t i = run.first; i < end; ++i) sequences[i] = first + places[i];
  }
}

/// For a block in which every event has a stamp in ticks. With one run they are in place already.
void BlockDecoder::place_ticked() {
  const std::uint16_t* const places = places_.data();
  const Time* const in_order = tick_times_.data();
  Time* const times = times_;
  for (const Run& run : runs_) {
    const std::size_t end = run.wanted && !places_.empty() ? run.first + run.count : 0;
#pragma GCC unroll 4
    for (std::size_t i = run.first; i < end; ++i) times[i] = in_order[places[i]];
  }
}

/// For a block in which every event has a time that its writer gave.
void BlockDecoder::place_given(const Clock& clock) {
  const Time shift = clock.from_monotonic(0);
  const std::uint64_t* const stamps = stamps_.data();
  Time* const times = times_;
  for (const Run& run : runs_) {
    const std::size_t end = run.wanted ? run.first + run.count : 0;
    for (std::size_t i = run.first; i < end; ++i)
      times[i] = plus(static_cast<Time>(stamps[i]), shift);
  }
}

void BlockDecoder::place_mixed(const Block& block, const Clock& clock) {
  const std::span<InOrder> in_order = room_for(in_order_, block.count);
  for (const Run& run : runs_) {
    for (std::uint32_t at = run.first; at < run.first + run.count; ++at) {
      in_order[places_.empty() ? at : places_[at]] = {static_cast<std::uint16_t>(at), run.stamps};
    }
  }
  const auto given_at = [&](std::uint32_t at) {
    return clock.from_monotonic(static_cast<std::int64_t>(stamps_[at]));
  };

  Time last = block.lead;
  for (std::size_t i = 0; block.lead == Block::lead_from_next && i < block.count; ++i) {
    const auto [at, stamps] = in_order[i];
    if (stamps == Stamps::none) continue;
    last = stamps == Stamps::ticks ? tick_times_[0] : given_at(at);
    break;
  }
  for (std::size_t ticked = 0; const auto [at, stamps] : in_order) {
    if (stamps == Stamps::ticks) {
      stamps_[at] = ticks_[ticked];
      last = tick_times_[ticked++];
    } else if (stamps == Stamps::given) {
      last = given_at(at);
    }
    times_[at] = last;
  }
}

/// So far a span's time is its end.
void BlockDecoder::finish_spans(const Block& block, const Clock& clock, bool all_stamps) {
  for (const Run& run : runs_) {
    const bool is_span = run.wanted && run.layout->is_span();
    const std::size_t end = run.first + run.count;
    if ((is_span || all_stamps) && ticked_count_ == block.count) {
      for (std::size_t i = run.first; i < end; ++i) {
        stamps_[i] = ticks_[places_.empty() ? i : places_[i]];
      }
    }
    if (!is_span) continue;
    if (run.stamps == Stamps::ticks) {
      clock.durations({&stamps_[run.first], run.count}, &lengths_[run.first],
                      durations_ + run.first);
    } else {
      for (std::size_t i = run.first; i < end; ++i) {
        durations_[i] = std::max<Time>(0, static_cast<Time>(lengths_[i]));
      }
    }
    for (std::size_t i = run.first; i < end; ++i) {
      const Time start = minus(times_[i], durations_[i]);
      durations_[i] = times_[i] - start;
      times_[i] = start;
    }
  }
}

void BlockDecoder::select(const Block& block, const Selection& selection, Rows& rows) {
  const bool in_window = selection.keeps_all_of(block);
  slots_.clear();
  for (std::size_t i = 0; i < whole_.batches.size(); ++i) {
    Batch& batch = whole_.batches[i];
    for (std::size_t row = 0; row < batch.size; ++row) {
      const Event event{&batch, row};
      if (block.skip != 0 && event.sequence() - block.first_sequence < block.skip) continue;
      if (!in_window && !selection.keeps(event.time(), event.duration())) continue;
      slots_.push_back({0, 0, static_cast<std::uint16_t>(i), static_cast<std::uint16_t>(row)});
    }
    if (!selection.times) batch.times = batch.durations = {};
    if (!selection.sequences) batch.sequences = {};
  }
  rows.gather(whole_, slots_, store_.names);
}

void BlockDecoder::decode_labels(const Place& place, Labels& labels) {
  constexpr format::Layout layout = format::label_layout();
  const auto stored = block_reader_.read(place);
  const auto head = stored ? format::parse_events_head(stored->head()) : std::nullopt;
  if (!head) return store_.warnings.add(place, damaged_events_text);
  format::ByteReader runs(head->runs);
  const auto run = format::get_record<format::Run>(runs);
  const std::size_t count = run.count;
  const auto values = room_for(whole_.values, layout.field_count * count);
  workspace_.reset();
  format::EventsDecoder decoder(*head, stored->body(), workspace_);
  decoder.places(false);
  decoder.ticks({});
  for (std::size_t i = 0; i < layout.field_count; ++i) {
    decoder.field(layout.field_types[i], values.subspan(i * count, count));
  }
  if (head->extent.run_count != 1 || run.tag != format::label_type_id || !decoder.finished()) {
    return store_.warnings.add(place, "this block of labels does not decode");
  }
  for (std::size_t row = 0; row < count; ++row) {
    const auto field = [&](std::size_t i) { return values[i * count + row]; };
    labels.add({field(0), field(1), field(2), field(3), field(4), field(5),
                static_cast<std::uint32_t>(field(6)), static_cast<std::uint32_t>(field(7))});
  }
}

}  // namespace telltale::trace

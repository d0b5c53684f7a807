#include "guest/ring/stream_blocks.hpp"

#include "guest/os/memory.hpp"

namespace telltale::ring {
namespace {

constexpr std::size_t stamp_offset = format::row_header_size;
constexpr std::size_t duration_offset = stamp_offset + 8;

/// Gathers rows of one stream, and writes a block whenever they fill a chunk.
class RowBlocks {
 public:
  RowBlocks(const BlockWriter& out, const format::StreamState& state)
      : out_(out), state_(state), rows_(out.workspace.rows()) {}

  template <class Fields>
  void add(std::uint32_t tag, const Fields& fields) {
    const std::array<std::uint16_t, 2> header{static_cast<std::uint16_t>(tag),
                                              format::row_header_size + sizeof fields};
    if (rows_.room() < header[1]) flush();
    rows_.raw({reinterpret_cast<const std::uint8_t*>(header.data()), sizeof header});
    rows_.raw({reinterpret_cast<const std::uint8_t*>(&fields), sizeof fields});
    ++count_;
  }
  /// False if any block so far was not stored.
  bool flush() {
    if (count_ != 0) ok_ = out_.write(state_, rows_.written()) && ok_;
    state_.first_sequence += std::exchange(count_, 0);
    rows_ = format::ByteWriter(out_.workspace.rows());
    return ok_;
  }
  [[nodiscard]] std::uint64_t next_sequence() const { return state_.first_sequence + count_; }

 private:
  const BlockWriter& out_;
  format::StreamState state_;
  format::ByteWriter rows_;
  std::uint64_t count_ = 0;
  bool ok_ = true;
};

struct MeterTotal {
  MeterCell::Part all;
  bool changed;
};
using MeterTotals = std::array<MeterTotal, max_meters>;

/// Gives one more than the highest index of a meter.
std::uint64_t add_up_meters(const Ring& ring, MeterTotals& totals, bool remember) {
  std::uint64_t end = 0;
  for (std::uint64_t i = 0; i < ring.meter_cells_used(); ++i) {
    MeterCell& cell = ring.meter_cell(i);
    const MeterCell::Part part = cell.part.get();
    if (part.meter.serial == 0 || part.meter.index >= totals.size()) continue;
    MeterTotal& total = totals[part.meter.index];
    if (part.meter.serial > total.all.meter.serial) total = {{part.meter, {}}, false};
    if (part.meter.serial != total.all.meter.serial) continue;
    total.all.figures.merge(part.figures);
    total.changed = total.changed || cell.count_written.get() != part.figures.count;
    if (remember) cell.count_written.set(part.figures.count);
    end = std::max(end, part.meter.index + 1);
  }
  return end;
}

/// Whether the row that a place's state announces has been committed.
bool has_ended(const Ring& ring, const Slot& own, std::uint64_t state) {
  const std::uint64_t slot_plus_one = (state & UINT16_MAX) >> 2;
  if (SpanPlace::kind_of(state) != TELLTALE_PLACE_ENDING || slot_plus_one > ring.slots_used()) {
    return false;
  }
  return (slot_plus_one == 0 ? own : ring.slot(slot_plus_one - 1)).emitted() > state >> 16;
}

}  // namespace

void mark_open(format::Buffer row, Moment now) {
  const auto tag = format::load<std::uint16_t>(row.data());
  const auto start = format::load<std::uint64_t>(row.data() + stamp_offset);
  const std::uint64_t end =
      std::max(start, (tag & format::row_given) != 0 ? static_cast<std::uint64_t>(now.monotonic)
                                                     : now.ticks);
  format::store(row.data(), static_cast<std::uint16_t>(tag | format::row_open));
  format::store(row.data() + stamp_offset, end);
  format::store(row.data() + duration_offset, end - start);
}

std::optional<SpanPlace::Row> read_open_span(const Ring& ring, const Slot& slot,
                                             const SpanPlace& place) {
  for (int tries = 0; tries < max_retries; ++tries) {
    // Pairs with the releases in telltale_span_publish and telltale_free_place.
    const std::uint64_t state = place.state.acquire();
    if (SpanPlace::kind_of(state) == TELLTALE_PLACE_FREE) break;
    const SpanPlace::Row row = place.row.get();
    before_validating();
    if (place.state.get() != state) continue;

    const auto size = format::load<std::uint16_t>(row.data() + 2);
    const bool sound = size >= TELLTALE_SPAN_HEAD_SIZE && size <= row.size();
    return sound && !has_ended(ring, slot, state) ? std::optional(row) : std::nullopt;
  }
  return std::nullopt;
}

bool has_open_spans(const Slot& slot) {
  return !std::ranges::all_of(slot.spans.places, &SpanPlace::is_free);
}

bool write_stream_state(const BlockWriter& out, const Ring& ring, const Slot& slot,
                        std::uint64_t emitted, Moment now) {
  const auto name = slot.name.get();
  format::StreamState state{slot.stream.get(), slot.flags.get(),   slot.thread.get(),
                            emitted,           slot.dropped.get(), 0,
                            name.view()};
  if (!out.write(state, {})) return false;

  format::ByteWriter rows(out.workspace.rows());
  for (const SpanPlace& place : slot.spans.places) {
    if (auto row = read_open_span(ring, slot, place)) {
      mark_open(*row, now);
      rows.raw({row->data(), format::load<std::uint16_t>(row->data() + 2)});
    }
  }
  state.flags |= format::stream_open_spans;
  return rows.size() == 0 || out.write(state, rows.written());
}

bool write_live_labels(const BlockWriter& out, const Ring& ring) {
  // These rows belong to no writer's stream. Their id changes with the table, so a reader given
  // the same table twice takes it once.
  RowBlocks rows(out, {.stream = format::label_table_stream | ring.header().last_label_serial.get(),
                       .flags = format::stream_labels});
  ring.labels().for_each(
      [&](const format::LabelChange& label) { rows.add(format::label_type_id, label); });
  return rows.flush();
}

bool write_meters(const BlockWriter& out, const Ring& ring, Meters which, bool remember) {
  Header& header = ring.header();
  // Pairs with the store in prepare_cells, which follows those of the stream and the type's entry.
  const std::uint32_t type = header.meter_type.load() & format::row_type_mask;
  if (type == 0 || (ring.gates()[type].get() & TELLTALE_GATE_ON) == 0) return true;
  const Mapping memory(sizeof(MeterTotals));
  if (!memory.ok()) return false;
  auto& totals = memory.as<MeterTotals>();

  struct [[gnu::packed]] StampedFields {
    std::int64_t stamp;
    MeterFields fields;
  };
  const std::int64_t now = header.clock.last_alive().monotonic;
  RowBlocks rows(out, {.stream = header.meter_stream.get(),
                       .first_sequence = header.tending.meter_rows_written.get(),
                       .name = "meters"});
  for (const MeterTotal& total : std::span(totals).first(add_up_meters(ring, totals, remember))) {
    if (total.all.meter.serial == 0 || (which == Meters::changed && !total.changed)) continue;
    rows.add(type | format::row_given, StampedFields{now, total.all.meter.with(total.all.figures)});
  }
  const bool ok = rows.flush();
  if (remember) header.tending.meter_rows_written.set(rows.next_sequence());
  return ok;
}

format::CloseHead counts_so_far(const Ring& ring) {
  const Header& header = ring.header();
  return {.monotonic = header.clock.last_alive().monotonic,
          .dropped = header.dropped.get(),
          .unwritten = header.unwritten.get(),
          .overwritten = header.overwritten.get(),
          .refused = header.refused.get(),
          .write_error = header.write_error.get()};
}

}  // namespace telltale::ring

#include "guest/ring/stream_blocks.hpp"

namespace telltale::ring {
namespace {

constexpr std::size_t stamp_offset = format::row_header_size;
constexpr std::size_t duration_offset = stamp_offset + 8;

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

std::optional<OpenSpans::Row> read_open_span(const Ring& ring, const Slot& slot,
                                             std::size_t place) {
  const OpenSpans& spans = slot.spans;
  const std::uint64_t token = spans.tokens[place].acquire();  // Pairs with list_span's release.
  if (token == 0) return std::nullopt;
  const OpenSpans::Row row = spans.rows[place].get();
  const std::uint64_t ending = spans.endings[place].get();
  before_validating();
  if (spans.tokens[place].get() != token) return std::nullopt;

  const std::uint64_t ending_slot = (ending >> 48) - 1;
  const std::uint64_t ending_sequence = ending & ((std::uint64_t{1} << 48) - 1);
  if (ending_slot < ring.slots_used() && ring.slot(ending_slot).emitted() > ending_sequence) {
    return std::nullopt;
  }
  const auto size = format::load<std::uint16_t>(row.data() + 2);
  return size >= duration_offset + 8 && size <= row.size() ? std::optional(row) : std::nullopt;
}

bool has_open_spans(const Slot& slot) {
  return std::any_of(slot.spans.tokens.begin(), slot.spans.tokens.end(),
                     [](const auto& token) { return token.get() != 0; });
}

bool write_stream_state(const BlockWriter& out, const Ring& ring, const Slot& slot,
                        std::uint64_t emitted, Moment now) {
  const auto name = slot.name.get();
  format::StreamState state{slot.stream.get(), slot.flags.get(),   slot.thread.get(),
                            emitted,           slot.dropped.get(), 0,
                            name.view()};
  if (!out.write(state, {})) return false;

  format::ByteWriter rows(out.workspace.rows());
  for (std::size_t place = 0; place < OpenSpans::capacity; ++place) {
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
  format::StreamState state{
      .stream = format::label_table_stream | ring.header().last_label_serial.get(),
      .flags = format::stream_labels};
  format::ByteWriter rows(out.workspace.rows());
  bool ok = true;
  const auto flush = [&] {
    ok = out.write(state, rows.written()) && ok;
    state.first_sequence += rows.size() / format::label_row_size;
    rows = format::ByteWriter(out.workspace.rows());
  };
  ring.labels().for_each([&](const format::LabelChange& label) {
    if (rows.room() < format::label_row_size) flush();
    const std::array<std::uint16_t, 2> header{format::label_type_id, format::label_row_size};
    rows.raw({reinterpret_cast<const std::uint8_t*>(header.data()), sizeof header});
    rows.raw({reinterpret_cast<const std::uint8_t*>(&label), sizeof label});
  });
  if (rows.size() != 0) flush();
  return ok;
}

format::CloseHead counts_so_far(const Ring& ring) {
  const Header& header = ring.header();
  return {.monotonic = header.alive_monotonic.get(),
          .dropped = header.dropped.get(),
          .unwritten = header.unwritten.get(),
          .overwritten = header.overwritten.get(),
          .refused = header.refused.get(),
          .write_error = header.write_error.get()};
}

}  // namespace telltale::ring

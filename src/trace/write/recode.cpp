#include "trace/write/recode.hpp"

#include "guest/format/events_encoder.hpp"

namespace telltale::trace {

RowEncoder::RowEncoder(format::BlockSink& sink)
    : sink_(sink), layouts_(std::make_unique<format::Layouts>()) {}

void RowEncoder::start(std::uint64_t recording, const format::StreamState& state) {
  recording_ = recording;
  state_ = state;
}

std::uint8_t* RowEncoder::new_row(std::uint16_t tag, const format::Layout& layout,
                                  std::size_t size) {
  if (!rows_.empty() && rows_.size() + size > format::max_chunk_size) finish();
  (*layouts_)[tag & format::row_type_mask] = layout;
  rows_.resize(rows_.size() + size);
  std::uint8_t* row = rows_.data() + rows_.size() - size;
  format::store(row, tag);
  format::store(row + sizeof tag, static_cast<std::uint16_t>(size <= UINT16_MAX ? size : 0));
  return row + format::row_header_size;
}

void RowEncoder::add(const format::LabelChange& change) {
  static constexpr format::Layout layout = format::label_layout();
  format::store(new_row(format::label_type_id, layout, format::label_row_size), change);
}

void RowEncoder::add(std::uint16_t tag, const format::Layout& layout, std::uint64_t stamp,
                     std::uint64_t length, const Event& event) {
  std::size_t size = layout.fields_offset(tag) + layout.fields_size;
  for (std::size_t i = 0; i < layout.field_count; ++i) {
    if (format::is_variable(layout.field_types[i])) size += event.bytes_at(i).size();
  }
  format::ByteWriter out({new_row(tag, layout, size), size - format::row_header_size});
  const auto put = [&](std::uint64_t value, std::size_t bytes) {
    out.raw({reinterpret_cast<const std::uint8_t*>(&value), bytes});
  };
  if (layout.has_stamp(tag)) put(stamp, sizeof stamp);
  if (layout.is_span()) put(length, sizeof length);
  for (std::size_t i = 0; i < layout.field_count; ++i) {
    const std::uint8_t type = layout.field_types[i];
    std::uint64_t value = event.unsigned_at(i);
    if (format::is_variable(type)) value = event.bytes_at(i).size();
    if (type == TELLTALE_F32) {
      value = std::bit_cast<std::uint32_t>(static_cast<float>(event.real_at(i)));
    }
    put(value, format::field_size(type));
  }
  for (std::size_t i = 0; i < layout.field_count; ++i) {
    if (format::is_variable(layout.field_types[i])) out.raw(format::as_bytes(event.bytes_at(i)));
  }
}

void RowEncoder::finish() {
  const std::size_t lines = format::encoder_scratch_size(rows_.size()) / sizeof(Line) + 1;
  if (scratch_.size() < lines) scratch_.resize(lines);
  const format::Encoded encoded = format::encode_events(
      recording_, state_, rows_, *layouts_,
      {reinterpret_cast<std::uint8_t*>(scratch_.data()), scratch_.size() * sizeof(Line)});
  sink_.write(encoded.block);
  state_.first_sequence += encoded.count;
  rows_.clear();
}

format::Bytes with_state(const StoredBlock& block, const format::EventsHead& head,
                         const format::StreamState& state, std::vector<std::uint8_t>& buffer) {
  buffer.resize(block.frame.block_size() + format::record_size_bound(state));
  format::ByteWriter out(format::Buffer(buffer).subspan(sizeof(format::Frame)));
  format::put_record(out, state);
  format::put_record(out, head.extent);
  out.raw(head.runs);
  const std::size_t head_size = out.size();
  out.raw(block.body());
  return format::seal_block(buffer, format::BlockKind::events, block.frame.recording, head_size,
                            block.frame.body_size);
}

}  // namespace telltale::trace

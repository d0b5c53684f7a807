#include "trace/write/writer_streams.hpp"

#include <algorithm>

#include "guest/format/events_encoder.hpp"

namespace telltale::trace {

std::uint32_t WriterStreams::add(std::uint32_t process, const format::StreamState& state) {
  streams_.push_back({.process = process, .state = state});
  rename(streams_.back(), state.name);
  return static_cast<std::uint32_t>(streams_.size() - 1);
}

void WriterStreams::rename(Stream& stream, std::string_view name) {
  stream.name = name.substr(0, format::max_stream_name_size);
  stream.state_written = false;
  list_for_flush(stream);
}

// A block on either side of the new count tells a reader where the loss was.
void WriterStreams::add_lost(Stream& stream, std::uint64_t events) {
  if (events == 0) return;
  if (stream.size != 0) write_block(stream);
  stream.state.dropped += std::min(events, UINT64_MAX - stream.state.dropped);
  write_block(stream);
}

void WriterStreams::flush() {
  for (const std::size_t index : pending_) {
    Stream& stream = streams_[index];
    if (stream.size != 0 || !stream.state_written) write_block(stream);
    release(stream);
    stream.pending = false;
  }
  pending_.clear();
}

void WriterStreams::list_for_flush(Stream& stream) {
  if (!stream.pending) pending_.push_back(static_cast<std::size_t>(&stream - streams_.data()));
  stream.pending = true;
}

void WriterStreams::make_room(Stream& stream, std::size_t size) {
  constexpr std::size_t most_held = std::size_t{32} << 20;
  constexpr std::size_t first_size = 256;
  if (held_ > most_held) flush();
  if (stream.size != 0 && stream.size + size > format::max_chunk_size) write_block(stream);
  const std::size_t needed = stream.size + size;
  if (needed <= stream.rows.size()) return;
  const std::size_t grown =
      needed > format::max_chunk_size ? needed : std::bit_ceil(std::max(needed, first_size));
  held_ += grown - stream.rows.size();
  stream.rows.reserve(grown);
  stream.rows.resize(grown);
  list_for_flush(stream);
}

// A row too large for its size field is alone in its block, and its buffer is not for small ones.
void WriterStreams::write_large_row(Stream& stream) {
  write_block(stream);
  release(stream);
}

void WriterStreams::release(Stream& stream) {
  held_ -= stream.rows.size();
  stream.rows = std::vector<std::uint8_t>();
}

void WriterStreams::write_block(Stream& stream) {
  catalogue_.flush();  // Names go first, for a reader that follows the file.
  const std::size_t lines = format::encoder_scratch_size(stream.size) / sizeof(ScratchLine) + 1;
  if (scratch_.size() < lines) scratch_ = std::vector<ScratchLine>(lines);
  stream.state.name = stream.name;
  const format::Encoded encoded = format::encode_events(
      catalogue_.recording(stream.process), stream.state, {stream.rows.data(), stream.size},
      catalogue_.layouts(),
      {reinterpret_cast<std::uint8_t*>(scratch_.data()), scratch_.size() * sizeof(ScratchLine)});
  stream.state.first_sequence += encoded.count;
  stream.size = 0;
  stream.state_written = true;
  sink_.write(encoding_ == Encoding::plain ? encoded.block
                                           : transcoder_.transcode(encoded.block, encoding_));
}

}  // namespace telltale::trace

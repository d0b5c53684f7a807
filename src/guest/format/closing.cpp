#include "guest/format/closing.hpp"

namespace telltale::format {
namespace {

/// An index head is padded to a fixed size, so that the body can be gathered before it is known.
constexpr std::size_t index_head_size = 32;

Buffer index_body_room(Buffer buffer) {
  constexpr std::size_t start = sizeof(Frame) + index_head_size;
  return buffer.subspan(start, buffer.size() - start - block_alignment);
}

}  // namespace

Bytes make_close_block(CloseBuffer& buffer, std::uint64_t recording, const CloseHead& head) {
  buffer.fill(0);
  ByteWriter out(Buffer(buffer).subspan(sizeof(Frame)));
  put_record(out, head);
  return seal_block(buffer, BlockKind::close, recording, buffer.size() - sizeof(Frame), 0);
}

Bytes make_padding_block(CloseBuffer& buffer, std::uint64_t recording) {
  buffer.fill(0);
  return seal_block(buffer, BlockKind::padding, recording, buffer.size() - sizeof(Frame), 0);
}

IndexBuilder::IndexBuilder(Buffer buffer) : buffer_(buffer), body_(index_body_room(buffer)) {}

bool IndexBuilder::add(std::uint64_t offset, Bytes block) {
  const auto frame = load<Frame>(block.data());
  if (frame.kind == BlockKind::index || frame.kind == BlockKind::padding) return true;
  const std::size_t size = sizeof(Frame) + frame.head_size;
  if (body_.room() < max_number_size + size) return false;
  body_.number(offset);
  body_.raw(block.first(size));
  return true;
}

Bytes IndexBuilder::finish(std::uint64_t recording, const IndexHead& head) {
  const Buffer head_room = buffer_.subspan(sizeof(Frame), index_head_size);
  std::memset(head_room.data(), 0, head_room.size());
  ByteWriter out(head_room);
  put_record(out, head);
  const std::size_t body_size = body_.size();
  body_ = ByteWriter(index_body_room(buffer_));
  return seal_block(buffer_, BlockKind::index, recording, index_head_size, body_size);
}

}  // namespace telltale::format

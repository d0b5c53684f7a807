#include "guest/format/catalogue_builder.hpp"

namespace telltale::format {

void CatalogueBuilder::add(EntryTag tag, Bytes payload) {
  if (make_room(payload.size()).size() < prefix_room + payload.size()) {
    ok_ = false;
    return;
  }
  place(tag, payload);
}

bool CatalogueBuilder::flush() {
  if (size_ != 0) {
    ok_ = sink_.write(seal_block(buffer_, BlockKind::catalogue, recording_, 0, size_)) && ok_;
    size_ = 0;
  }
  return ok_;
}

Buffer CatalogueBuilder::make_room(std::size_t payload_size) {
  // Small blocks, so that damage to one costs few names.
  constexpr std::size_t usual_body_size = std::size_t{64} << 10;
  if (size_ + payload_size > usual_body_size) flush();
  const std::size_t start = sizeof(Frame) + size_;
  return buffer_.subspan(start, buffer_.size() - start - block_alignment);
}

void CatalogueBuilder::place(EntryTag tag, Bytes payload) {
  ByteWriter prefix(buffer_.subspan(sizeof(Frame) + size_, prefix_room));
  prefix.number(static_cast<std::uint64_t>(tag));
  prefix.number(payload.size());
  size_ += prefix.size();
  if (!payload.empty()) {
    std::memmove(buffer_.data() + sizeof(Frame) + size_, payload.data(), payload.size());
  }
  size_ += payload.size();
}

}  // namespace telltale::format

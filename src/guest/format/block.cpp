#include "guest/format/block.hpp"

#include "guest/format/checksum.hpp"

namespace telltale::format {
namespace {

std::uint64_t head_checksum(Bytes block, std::size_t head_size) {
  constexpr std::size_t covered_from = offsetof(Frame, head_size);
  return checksum(block.subspan(covered_from, sizeof(Frame) - covered_from + head_size),
                  load<std::uint64_t>(block.data()));
}

}  // namespace

Bytes seal_block(Buffer buffer, BlockKind kind, std::uint64_t recording, std::size_t head_size,
                 std::size_t body_size) {
  const Frame frame{block_magic,
                    format_version,
                    kind,
                    0,
                    static_cast<std::uint32_t>(head_size),
                    static_cast<std::uint32_t>(body_size),
                    recording,
                    checksum(buffer.subspan(sizeof(Frame) + head_size, body_size))};
  const std::size_t used = sizeof(Frame) + head_size + body_size;
  std::memset(buffer.data() + used, 0, frame.block_size() - used);
  store(buffer.data(), frame);
  store(buffer.data() + offsetof(Frame, head_checksum), head_checksum(buffer, head_size));
  return buffer.first(frame.block_size());
}

std::optional<Frame> peek_frame(Bytes bytes) {
  if (bytes.size() < sizeof(Frame)) return std::nullopt;
  const auto frame = load<Frame>(bytes.data());
  if (frame.magic != block_magic || frame.head_size > max_head_size ||
      frame.body_size > max_body_size) {
    return std::nullopt;
  }
  return frame;
}

bool head_is_intact(const Frame& frame, Bytes block) {
  return block.size() >= sizeof(Frame) + frame.head_size &&
         head_checksum(block, frame.head_size) == frame.head_checksum;
}

bool body_is_intact(const Frame& frame, Bytes block) {
  return block.size() >= sizeof(Frame) + frame.head_size + frame.body_size &&
         checksum(body_of(frame, block)) == frame.body_checksum;
}

}  // namespace telltale::format

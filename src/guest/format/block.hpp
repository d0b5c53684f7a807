// A trace file is a series of blocks, each a frame, a head and a body, padded with zeros to a
// multiple of 8 bytes. The head has its own checksum so that it can be trusted, and indexed,
// without reading the body. The frame is the same in every format version.
#pragma once

#include <optional>

#include "guest/format/bytes.hpp"

namespace telltale::format {

/// What is written. Each version only adds to those before it, so one reader serves for all.
constexpr std::uint16_t format_version = 2;
constexpr bool is_known_version(std::uint16_t version) {
  return version >= 1 && version <= format_version;
}
constexpr std::uint32_t block_magic = 0x4c455489;  // 89 'T' 'E' 'L'
constexpr std::size_t block_alignment = 8;
constexpr std::size_t max_head_size = std::size_t{256} << 10;
constexpr std::size_t max_body_size = std::size_t{32} << 20;

enum class BlockKind : std::uint16_t {
  catalogue = 1,
  events = 2,
  index = 3,
  close = 4,
  padding = 5,  ///< Keeps room for a close block, should the disk fill.
};

struct Frame {
  std::uint32_t magic;
  std::uint16_t version;
  BlockKind kind;
  /// XXH3-64 of the rest of the frame and the head, seeded with the 8 bytes above.
  std::uint64_t head_checksum;
  std::uint32_t head_size;
  std::uint32_t body_size;
  /// Random, and the same in every block of one process's recording, whichever file holds it.
  std::uint64_t recording;
  std::uint64_t body_checksum;  ///< XXH3-64.

  [[nodiscard]] std::uint64_t block_size() const {
    return round_up(sizeof(Frame) + std::uint64_t{head_size} + body_size, block_alignment);
  }
};
static_assert(sizeof(Frame) == 40);

/// Finishes a block whose head and body already lie in `buffer` after room for the frame. The
/// buffer must have room for the padding.
Bytes seal_block(Buffer buffer, BlockKind kind, std::uint64_t recording, std::size_t head_size,
                 std::size_t body_size);

/// The frame at the start of `bytes`, if its magic and sizes are possible. Not yet verified.
std::optional<Frame> peek_frame(Bytes bytes);
/// `block` starts at the frame. Each is false if `block` is too short to tell.
bool head_is_intact(const Frame& frame, Bytes block);
bool body_is_intact(const Frame& frame, Bytes block);

inline Bytes head_of(const Frame& frame, Bytes block) {
  return block.subspan(sizeof(Frame), frame.head_size);
}
inline Bytes body_of(const Frame& frame, Bytes block) {
  return block.subspan(sizeof(Frame) + frame.head_size, frame.body_size);
}

/// Where finished blocks go.
class BlockSink {
 public:
  /// False if the block was not stored.
  virtual bool write(Bytes /*block*/) { return false; }  // Not pure: that needs the C++ runtime.

 protected:
  ~BlockSink() = default;
};

}  // namespace telltale::format

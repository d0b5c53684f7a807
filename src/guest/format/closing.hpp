// The blocks that end a file: index segments and the close block.
//
// A segment's head is an IndexHead. Its body repeats, for each block in [from, to) other than
// padding and index blocks, the block's offset (a number), frame and head. Segments chain
// backwards and together cover the file, so a recorder can write them as it goes, in fixed memory.
#pragma once

#include "guest/format/block.hpp"
#include "guest/format/entries.hpp"

namespace telltale::format {

struct IndexHead {
  std::uint64_t previous = 0;  ///< Offset of the segment before; 0 if none.
  std::uint64_t from = 0;
  std::uint64_t to = 0;

  void members(auto&& visit) { visit(previous, from, to); }
};

/// `missing` ends a copy of a trace that had no close block.
enum class Ending : std::uint8_t { closed = 0, recovered = 1, excerpt = 2, missing = 3 };

/// The head of a close block. Each recording in a file has one; the file's last block is one,
/// unless the disk was full and it took the place of the padding block. Counts are since the start
/// of the recording, so of several the largest holds.
struct CloseHead {
  std::uint64_t ending = 0;
  /// Offset of the last index segment; 0 if none. Blocks from that segment's `to` on are not in it.
  std::uint64_t index = 0;
  std::int64_t monotonic = 0;     ///< Until when the file covers the recording; 0 if unknown.
  std::uint64_t dropped = 0;      ///< Events given no sequence number, with or without a stream.
  std::uint64_t unwritten = 0;    ///< Events whose blocks could not be written.
  std::uint64_t overwritten = 0;  ///< Events that ring mode overwrote; some may be held as copies.
  std::uint64_t refused = 0;      ///< Catalogue entries and labels past a limit.
  std::uint64_t write_error = 0;  ///< The errno of the first failed write.

  void members(auto&& visit) {
    visit(ending, index, monotonic, dropped, unwritten, overwritten, refused, write_error);
  }
};

/// Close and padding blocks have this size, so a reader finds the close block from the file's end.
constexpr std::size_t close_block_size = 256;
using CloseBuffer = std::array<std::uint8_t, close_block_size>;

Bytes make_close_block(CloseBuffer& buffer, std::uint64_t recording, const CloseHead& head);
Bytes make_padding_block(CloseBuffer& buffer, std::uint64_t recording);

/// Gathers one index segment.
class IndexBuilder {
 public:
  /// Enough for any one block's entry.
  static constexpr std::size_t min_buffer_size = max_head_size + 1024;

  explicit IndexBuilder(Buffer buffer);
  /// `block` holds at least the frame and head. False if the segment is full.
  bool add(std::uint64_t offset, Bytes block);
  [[nodiscard]] bool empty() const { return body_.size() == 0; }
  /// The block stays valid until the next `add`, which starts a new segment.
  Bytes finish(std::uint64_t recording, const IndexHead& head);

 private:
  Buffer buffer_;
  ByteWriter body_;
};

}  // namespace telltale::format

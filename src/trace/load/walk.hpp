// Finds the blocks of one file: through its index if it is closed, or else by scanning it.
#pragma once

#include "guest/format/closing.hpp"
#include "telltale/reader.hpp"
#include "trace/load/source.hpp"

namespace telltale::trace {

/// Where a block lies.
struct Place {
  const Source* source = nullptr;
  std::uint64_t offset = 0;
  std::uint32_t size = 0;
  std::uint32_t check = 0;  ///< Of the head's checksum: tells if the file has changed since.
};

struct StoredBlock {
  format::Frame frame;
  format::Bytes bytes;

  [[nodiscard]] format::Bytes head() const { return format::head_of(frame, bytes); }
  [[nodiscard]] format::Bytes body() const { return format::body_of(frame, bytes); }
};

/// Whether `bytes` start with a block, or with damage and then a block.
bool starts_like_trace(format::Bytes bytes);

/// Reads blocks whose places are known. While each follows the last in its file it reads ahead, by
/// no more than it has already been asked for.
class BlockReader {
 public:
  /// Nothing unless the block is intact, and is the one that was there. Valid until the next call.
  std::optional<StoredBlock> read(const Place& place);

 private:
  [[nodiscard]] std::optional<StoredBlock> in_window(const Place& place) const;

  std::vector<std::uint8_t> buffer_;
  std::uint64_t window_offset_ = 0;  ///< Where the buffer starts in the file of `last_`.
  std::size_t window_size_ = 0;
  Place last_;
  std::size_t read_ahead_ = 0;
};

/// A block whose head can be trusted.
struct FoundBlock {
  Place place;
  format::Frame frame;
  format::Bytes head;
  format::Bytes body;  ///< Only of an intact catalogue block.
  bool damaged = false;
};

constexpr const char* damaged_events_text = "this events block is damaged";

/// Bytes that are not what they should be.
struct Damage {
  Fault fault;
  std::uint64_t size = 0;  ///< 0 if reading went on as though they were.
  bool in_gaps = false;    ///< It is known which events they held.
  bool unread = false;     ///< They were not looked at, so they are no part of a damaged region.
};

class BlockVisitor {
 public:
  virtual ~BlockVisitor() = default;
  virtual void visit(const FoundBlock& block) = 0;
  virtual void damage(Damage damage) = 0;
};

/// Sees the file at the size that it has when the walk is made.
class FileWalk {
 public:
  FileWalk(const Source& source, std::vector<std::uint8_t>& buffer);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// Throws `Error` for a file that is empty, not a trace, or of a newer format.
  void require_trace();
  /// The intact block at `offset`. Valid until the next call.
  std::optional<StoredBlock> block_at(std::uint64_t offset);
  /// The close block that ends the file.
  std::optional<format::CloseHead> final_close();

  /// Visits every block. Those that the index lists are read only if `verify` is set or they hold
  /// catalogue entries.
  void walk(BlockVisitor& visitor, bool verify);
  /// Verifies and visits the blocks that start in [from, to).
  void scan(BlockVisitor& visitor, std::uint64_t from, std::uint64_t to);

 private:
  struct Segment {
    std::uint64_t offset;
    format::IndexHead head;
  };

  format::Bytes view(std::uint64_t offset, std::uint64_t size);
  std::optional<format::Frame> frame_at(std::uint64_t offset);
  std::uint64_t next_magic(std::uint64_t from, std::uint64_t to, bool& zeros);
  bool visit_intact(BlockVisitor& visitor, std::uint64_t offset, const format::Frame& frame);
  std::vector<Segment> index_segments(BlockVisitor& visitor, std::uint64_t last);
  bool walk_segment(BlockVisitor& visitor, std::uint64_t offset, bool verify);
  void visit_listed(BlockVisitor& visitor, FoundBlock listed, bool verify);
  void verify_reserve(BlockVisitor& visitor);

  const Source& source_;
  std::uint64_t size_;
  std::vector<std::uint8_t>& buffer_;
  format::Bytes window_;
  std::uint64_t window_offset_ = 0;
  std::size_t read_ahead_ = 0;
  /// Bytes checksummed in vain, and bytes listed by the index. Both are limited by the file's size,
  /// or false frames that claim the same bytes again and again would take quadratic time.
  std::uint64_t wasted_ = 0;
  std::uint64_t listed_ = 0;
};

}  // namespace telltale::trace

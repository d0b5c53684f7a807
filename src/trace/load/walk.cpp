#include "trace/load/walk.hpp"

#include <algorithm>

namespace telltale::trace {
namespace {

using format::BlockKind;
using format::Bytes;
using format::Frame;

constexpr std::size_t scan_read_ahead = std::size_t{256} << 10;
/// If the first block is damaged, the second starts within so many bytes.
constexpr std::size_t recognition_size = format::max_entry_size + (std::size_t{64} << 10);

bool all_zeros(Bytes bytes) {
  return std::all_of(bytes.begin(), bytes.end(), [](std::uint8_t byte) { return byte == 0; });
}

/// No checksum covers the bytes that round a block up.
bool ends_in_zeros(const StoredBlock& block) {
  return all_zeros(block.bytes.subspan(sizeof(Frame) + block.frame.head_size +
                                       std::size_t{block.frame.body_size}));
}

std::optional<StoredBlock> intact_block(Bytes bytes) {
  const auto frame = format::peek_frame(bytes);
  if (!frame || !format::head_is_intact(*frame, bytes) || !format::body_is_intact(*frame, bytes)) {
    return std::nullopt;
  }
  return StoredBlock{*frame, bytes};
}

Place place_of(const Source& source, std::uint64_t offset, const Frame& frame) {
  return {&source, offset, static_cast<std::uint32_t>(frame.block_size()),
          static_cast<std::uint32_t>(frame.head_checksum)};
}

std::string block_noun(BlockKind kind) {
  switch (kind) {
    case BlockKind::catalogue:
      return "catalogue block";
    case BlockKind::events:
      return "events block";
    case BlockKind::index:
      return "index block";
    case BlockKind::close:
      return "close block";
    default:
      return "block";
  }
}

std::optional<Frame> first_intact_frame(Bytes bytes) {
  int tries = 64;
  for (std::size_t at = 0; at < bytes.size() && tries > 0; at += format::block_alignment) {
    const auto frame = format::peek_frame(bytes.subspan(at));
    if (!frame) continue;
    if (format::head_is_intact(*frame, bytes.subspan(at))) return frame;
    --tries;
  }
  return std::nullopt;
}

bool starts_with_magic(Bytes bytes) {
  const std::size_t known = std::min(bytes.size(), sizeof format::block_magic);
  return known != 0 && std::memcmp(bytes.data(), &format::block_magic, known) == 0;
}

}  // namespace

bool starts_like_trace(Bytes bytes) {
  return starts_with_magic(bytes) || first_intact_frame(bytes);
}

std::optional<StoredBlock> BlockReader::read(const Place& place) {
  constexpr std::size_t most_read_ahead = std::size_t{64} << 10;
  if (place.source != last_.source) window_size_ = 0;
  const bool follows = place.source == last_.source && place.offset == last_.offset + last_.size;
  read_ahead_ = follows ? std::min(read_ahead_ + last_.size, most_read_ahead) : 0;
  last_ = place;
  if (place.offset >= window_offset_ &&
      place.offset + place.size <= window_offset_ + window_size_) {
    // It may have been read before it was wholly written.
    if (const auto block = in_window(place)) return block;
  }

  const std::size_t size = place.size + read_ahead_;
  if (buffer_.size() < size) buffer_.resize(size);
  window_offset_ = place.offset;
  window_size_ = place.source->read(place.offset, {buffer_.data(), size}).size();
  return in_window(place);
}

std::optional<StoredBlock> BlockReader::in_window(const Place& place) const {
  const std::uint64_t start = place.offset - window_offset_;
  const auto block = intact_block(
      Bytes(buffer_).subspan(start, std::min<std::size_t>(place.size, window_size_ - start)));
  if (!block || static_cast<std::uint32_t>(block->frame.head_checksum) != place.check) {
    return std::nullopt;
  }
  return block;
}

FileWalk::FileWalk(const Source& source, std::vector<std::uint8_t>& buffer)
    : source_(source), size_(source.size()), buffer_(buffer) {}

Bytes FileWalk::view(std::uint64_t offset, std::uint64_t size) {
  if (offset >= size_) return {};
  size = std::min(size, size_ - offset);
  if (offset < window_offset_ || offset + size > window_offset_ + window_.size()) {
    const std::size_t wanted = std::min(size + read_ahead_, size_ - offset);
    if (buffer_.size() < wanted) buffer_.resize(wanted);
    window_ = source_.read(offset, {buffer_.data(), wanted});
    window_offset_ = offset;
  }
  const Bytes rest = window_.subspan(offset - window_offset_);
  return rest.first(std::min<std::uint64_t>(size, rest.size()));
}

void FileWalk::require_trace() {
  if (size_ == 0) throw Error(source_.name() + ": the file is empty");
  auto frame = frame_at(0);
  if (!frame) frame = first_intact_frame(view(0, recognition_size));
  if (!frame && !starts_with_magic(view(0, sizeof(Frame)))) {
    throw Error(source_.name() + ": not a Telltale trace");
  }
  if (frame && frame->version > format::format_version) {
    throw Error(source_.name() + ": the trace has format version " +
                std::to_string(frame->version) + ", newer than this reader's " +
                std::to_string(format::format_version) + "; update Telltale");
  }
}

std::optional<Frame> FileWalk::frame_at(std::uint64_t offset) {
  const auto frame = format::peek_frame(view(offset, sizeof(Frame)));
  if (!frame) return std::nullopt;
  const Bytes bytes = view(offset, sizeof(Frame) + frame->head_size);
  if (format::head_is_intact(*frame, bytes)) return frame;
  wasted_ += bytes.size();
  return std::nullopt;
}

std::optional<StoredBlock> FileWalk::block_at(std::uint64_t offset) {
  const auto frame = frame_at(offset);
  if (!frame) return std::nullopt;
  const Bytes bytes = view(offset, frame->block_size());
  if (format::body_is_intact(*frame, bytes)) return StoredBlock{*frame, bytes};
  wasted_ += bytes.size();
  return std::nullopt;
}

std::optional<format::CloseHead> FileWalk::final_close() {
  if (size_ < format::close_block_size) return std::nullopt;
  const auto block = block_at(size_ - format::close_block_size);
  if (!block || block->frame.kind != BlockKind::close) return std::nullopt;
  return format::parse_record<format::CloseHead>(block->head());
}

std::uint64_t FileWalk::next_magic(std::uint64_t from, std::uint64_t to, bool& zeros) {
  while (from < to) {
    const Bytes bytes = view(from, std::min<std::uint64_t>(to - from, 4096));
    if (bytes.empty()) break;
    for (std::size_t at = 0; at < bytes.size(); at += format::block_alignment) {
      const Bytes word = bytes.subspan(at, std::min(bytes.size() - at, format::block_alignment));
      if (starts_with_magic(word)) return from + at;
      zeros = zeros && all_zeros(word);
    }
    from += format::round_up(bytes.size(), format::block_alignment);
  }
  return to;
}

/// `frame` has an intact head. False, having visited it as damaged, if the body is not intact.
bool FileWalk::visit_intact(BlockVisitor& visitor, std::uint64_t offset, const Frame& frame) {
  const auto block = block_at(offset);
  const Bytes bytes = block ? block->bytes : view(offset, sizeof(Frame) + frame.head_size);
  const bool same = bytes.size() >= sizeof(Frame) + frame.head_size &&
                    format::load<Frame>(bytes.data()).head_checksum == frame.head_checksum;
  if (!same) return false;  // The file is being written over.
  const bool readable = format::is_known_version(frame.version);
  if (readable) {
    visitor.visit({place_of(source_, offset, frame), frame, format::head_of(frame, bytes),
                   block ? block->body() : Bytes{}, !block});
  }
  if (block && !readable) {
    visitor.damage({{offset, "a block has format version " + std::to_string(frame.version)}});
  } else if (block && !ends_in_zeros(*block)) {
    visitor.damage({{offset, "the padding of this " + block_noun(frame.kind) + " is damaged"}});
  }
  return block.has_value();
}

void FileWalk::scan(BlockVisitor& visitor, std::uint64_t from, std::uint64_t to) {
  read_ahead_ = scan_read_ahead;
  to = std::min(to, size_);
  const std::uint64_t most_waste = 16 * size_ + (std::uint64_t{64} << 20);
  for (std::uint64_t offset = from; offset < to;) {
    if (wasted_ > most_waste) {
      visitor.damage({{offset, "too much damage to read on"}, to - offset, false, true});
      return;
    }
    const auto frame = frame_at(offset);
    if (frame && visit_intact(visitor, offset, *frame)) {
      offset += frame->block_size();
      continue;
    }
    // The next block may start inside the room that a torn one claimed, so its size is no guide.
    bool zeros = all_zeros(view(offset, format::block_alignment));
    std::uint64_t next = offset;
    do {
      next = next_magic(next + format::block_alignment, to, zeros);
    } while (next < to && wasted_ <= most_waste && !frame_at(next) && !(zeros = false));
    std::string what =
        std::to_string(next - offset) + " bytes are " + (zeros ? "blank" : "damaged");
    if (frame) {
      const bool cut = offset + frame->block_size() > size_ && next == to;
      what = "this " + block_noun(frame->kind) + (cut ? " is cut short" : " is damaged");
    }
    visitor.damage({{offset, std::move(what)}, next - offset});
    offset = next;
  }
}

/// In the file's order. If the chain is broken, the ones after the break.
std::vector<FileWalk::Segment> FileWalk::index_segments(BlockVisitor& visitor, std::uint64_t last) {
  std::vector<Segment> segments;
  std::uint64_t covered_from = size_;
  for (std::uint64_t offset = last; offset != 0;) {
    const auto frame = frame_at(offset);
    const auto head = frame && frame->kind == BlockKind::index
                          ? format::parse_record<format::IndexHead>(
                                view(offset + sizeof(Frame), frame->head_size))
                          : std::nullopt;
    if (!head || head->previous >= offset || head->from > head->to || head->to > covered_from ||
        head->to % format::block_alignment != 0 || (listed_ += frame->block_size()) > size_) {
      visitor.damage({{std::min(offset, size_), "this index block is damaged"}});
      break;
    }
    segments.push_back({offset, *head});
    covered_from = head->from;
    offset = head->previous;
  }
  std::reverse(segments.begin(), segments.end());
  return segments;
}

void FileWalk::visit_listed(BlockVisitor& visitor, FoundBlock listed, bool verify) {
  if (verify || listed.frame.kind == BlockKind::catalogue) {
    const std::uint64_t offset = listed.place.offset;
    const auto block = intact_block(view(offset, listed.place.size));
    listed.damaged = !block || block->frame.head_checksum != listed.frame.head_checksum;
    if (listed.damaged) {
      visitor.damage({{offset, "this " + block_noun(listed.frame.kind) + " is damaged"},
                      listed.place.size,
                      listed.frame.kind == BlockKind::events});
    } else {
      listed.body = block->body();
      if (!ends_in_zeros(*block)) {
        visitor.damage(
            {{offset, "the padding of this " + block_noun(listed.frame.kind) + " is damaged"}});
      }
    }
  }
  visitor.visit(listed);
}

bool FileWalk::walk_segment(BlockVisitor& visitor, std::uint64_t offset, bool verify) {
  read_ahead_ = 0;
  const auto segment = block_at(offset);
  if (!segment) return false;
  if (!ends_in_zeros(*segment)) {
    visitor.damage({{offset, "the padding of this index block is damaged"}});
  }
  // A copy, because reading a listed block moves the window.
  const std::vector<std::uint8_t> entries(segment->body().begin(), segment->body().end());
  read_ahead_ = verify ? scan_read_ahead : 0;
  format::ByteReader in(entries);
  while (!in.rest().empty()) {
    const std::uint64_t at = in.number();
    const auto frame = format::peek_frame(in.rest());
    if (!frame || !format::is_known_version(frame->version) || at > size_ ||
        frame->block_size() > size_ - at || (listed_ += frame->block_size()) > 2 * size_) {
      return false;
    }
    const Bytes copy = in.raw(sizeof(Frame) + frame->head_size);
    if (!in.ok()) return false;
    visit_listed(visitor,
                 {place_of(source_, at, *frame), *frame, format::head_of(*frame, copy), {}},
                 verify);
  }
  return true;
}

/// The index does not list the padding block, but it is known to follow the first block.
void FileWalk::verify_reserve(BlockVisitor& visitor) {
  read_ahead_ = 0;
  const auto first = frame_at(0);
  if (!first) return;
  const std::uint64_t offset = first->block_size();
  const Bytes bytes = view(offset, sizeof(Frame));
  if (bytes.size() < sizeof(Frame)) return;
  // One of these may be what is damaged.
  const auto frame = format::load<Frame>(bytes.data());
  const bool is_reserve =
      frame.kind == BlockKind::padding || frame.block_size() == format::close_block_size;
  if (is_reserve && !block_at(offset)) {
    visitor.damage({{offset, "this block is damaged"}, format::close_block_size});
  }
}

void FileWalk::walk(BlockVisitor& visitor, bool verify) {
  const auto close = final_close();
  std::uint64_t done = 0;
  for (const Segment& segment : index_segments(visitor, close ? close->index : 0)) {
    scan(visitor, done, segment.head.from);
    if (!walk_segment(visitor, segment.offset, verify)) {
      visitor.damage({{segment.offset, "this index block is damaged"}});
      scan(visitor, segment.head.from, segment.head.to);
    }
    done = segment.head.to;
  }
  if (done != 0) verify_reserve(visitor);
  scan(visitor, done, size_);
}

}  // namespace telltale::trace

#include "guest/ring/trace_file.hpp"

#include <unistd.h>

#include <cerrno>

namespace telltale::ring {
namespace {

using format::Frame;

constexpr std::size_t segment_buffer_size = format::IndexBuilder::min_buffer_size;
constexpr std::size_t largest_block =
    sizeof(Frame) + format::max_head_size + format::max_body_size + format::block_alignment;

/// The frame and head at `offset`, if they are intact.
std::optional<format::Bytes> read_head(int descriptor, std::uint64_t offset,
                                       format::Buffer buffer) {
  constexpr std::size_t usual_size = 256;
  format::Bytes block = read_at(descriptor, buffer.first(usual_size), offset);
  const auto frame = format::peek_frame(block);
  if (!frame) return std::nullopt;
  const std::size_t size = sizeof(Frame) + frame->head_size;
  if (size > block.size()) block = read_at(descriptor, buffer.first(size), offset);
  return format::head_is_intact(*frame, block) ? std::optional(block) : std::nullopt;
}

/// The next offset after a hole or a torn block at which a block may start.
std::uint64_t find_magic(int descriptor, std::uint64_t offset, std::uint64_t end,
                         format::Buffer buffer) {
  while (offset < end) {
    const format::Bytes bytes = read_at(descriptor, buffer.first(format::max_chunk_size), offset);
    if (bytes.size() < format::block_alignment) break;
    for (std::size_t at = 0; at + format::block_alignment <= bytes.size();
         at += format::block_alignment, offset += format::block_alignment) {
      if (format::load<std::uint32_t>(bytes.data() + at) == format::block_magic) {
        return std::min(offset, end);
      }
    }
  }
  return end;
}

/// Clears the magic of each of `blocks` that reached the file.
void unmark(int descriptor, format::Bytes blocks, std::uint64_t offset) {
  for (std::size_t at = 0; at < blocks.size();
       at += format::load<Frame>(&blocks[at]).block_size()) {
    std::array<std::uint8_t, format::block_alignment> magic{};
    if (read_at(descriptor, magic, offset + at).empty()) return;
    magic.fill(0);
    write_at(descriptor, magic, offset + at);
  }
}

}  // namespace

std::optional<format::Bytes> read_block(int descriptor, std::uint64_t offset,
                                        format::Buffer buffer) {
  const auto frame = format::peek_frame(read_at(descriptor, buffer.first(sizeof(Frame)), offset));
  if (!frame || frame->block_size() > buffer.size()) return std::nullopt;
  const format::Bytes block = read_at(descriptor, buffer.first(frame->block_size()), offset);
  // With its padding: a torn block may chance to end in the bytes of the next one.
  const std::size_t used = sizeof(Frame) + frame->head_size + frame->body_size;
  if (block.size() != frame->block_size() ||
      std::any_of(block.begin() + used, block.end(), [](std::uint8_t byte) { return byte != 0; })) {
    return std::nullopt;
  }
  const bool intact =
      format::head_is_intact(*frame, block) && format::body_is_intact(*frame, block);
  return intact ? std::optional(block) : std::nullopt;
}

void TraceFile::open(Descriptor file, std::string_view path, std::uint64_t recording,
                     std::uint64_t size, std::uint64_t last_index) {
  regular_ = is_regular_file(file.get());
  recording_ = recording;
  end_.store(format::round_up(size, format::block_alignment));
  error_.set(0);
  padding_ = last_index_ = segment_start_ = 0;

  index_memory_ = regular_ ? map_private(segment_buffer_size + largest_block) : format::Buffer();
  if (!index_memory_.empty()) {
    const auto segment =
        last_index == 0 ? std::nullopt : read_block(file.get(), last_index, index_memory_);
    if (segment && format::load<Frame>(segment->data()).kind == format::BlockKind::index) {
      format::ByteReader head(segment->subspan(sizeof(Frame)));
      last_index_ = last_index;
      segment_start_ = format::get_record<format::IndexHead>(head).to;
    }
    index_.emplace(index_memory_.first(segment_buffer_size));
  }
  indexed_ = segment_start_;
  file_.adopt(std::move(file), path);
}

void TraceFile::release() {
  file_.close();
  index_.reset();
  unmap(std::exchange(index_memory_, {}));
}

int TraceFile::append(format::Bytes block) {
  std::uint64_t offset = 0;
  return place(block, offset);
}

int TraceFile::place(format::Bytes block, std::uint64_t& offset) {
  writes_in_progress_.add(1);
  offset = end_.add(block.size());
  int descriptor = -1;
  int error = EBADF;
  // The host may close the descriptor between its check and the write.
  for (int attempt = 0; attempt < 3 && (error == EBADF || error == ESTALE); ++attempt) {
    descriptor = file_.descriptor();
    error = descriptor < 0 ? errno : write_at(descriptor, block, offset);
  }
  if (error != 0) {
    error_.replace(0, error);
    // Unmark what part of it was written, and give the place back if it is still the last.
    if (descriptor >= 0 && regular_) unmark(descriptor, block, offset);
    end_.replace(offset + block.size(), offset);
  }
  writes_in_progress_.subtract(1);
  return error;
}

void TraceFile::add_padding() {
  format::CloseBuffer buffer;
  std::uint64_t offset = 0;
  if (place(format::make_padding_block(buffer, recording_), offset) == 0) padding_ = offset;
}

void TraceFile::extend_index() { index_settled_blocks(false); }

bool TraceFile::index_settled_blocks(bool verify) {
  // `append` counts itself before it reserves. So with none in progress, and the end unmoved, every
  // block before that end is either whole or abandoned.
  const std::uint64_t end = end_.load();
  if (!index_ || writes_in_progress_.load() != 0 || end_.load() != end) return false;
  if (indexed_ >= end) return true;

  const format::Buffer buffer = index_memory_.subspan(segment_buffer_size);
  const int descriptor = file_.descriptor();
  while (descriptor >= 0 && indexed_ < end) {
    const auto block =
        verify ? read_block(descriptor, indexed_, buffer) : read_head(descriptor, indexed_, buffer);
    if (!block) {
      const std::uint64_t next =
          find_magic(descriptor, indexed_ + format::block_alignment, end, buffer);
      // It was no hole if the host closed the descriptor under these reads.
      if (identity_of(descriptor) != file_.identity()) return false;
      indexed_ = next;
    } else if (index_->add(indexed_, *block)) {
      indexed_ += format::load<Frame>(block->data()).block_size();
    } else if (!write_segment()) {
      return false;
    }
  }
  return descriptor >= 0;
}

bool TraceFile::write_segment() {
  const format::Bytes segment = index_->finish(recording_, {last_index_, segment_start_, indexed_});
  std::uint64_t offset = 0;
  if (place(segment, offset) != 0) {
    indexed_ = segment_start_;
    return false;
  }
  last_index_ = offset;
  segment_start_ = indexed_;
  return true;
}

int TraceFile::close(format::CloseHead head, Indexing indexing) {
  if (indexing != Indexing::none) {
    if (index_settled_blocks(indexing == Indexing::whole_blocks)) write_segment();
    head.index = last_index_;
  }
  format::CloseBuffer buffer;
  const format::Bytes block = format::make_close_block(buffer, recording_, head);
  const int error = append(block);
  const int descriptor = file_.descriptor();
  if (descriptor < 0) return error;
  if (error == 0) {
    // Readers look for it at the very end, where a failed write may have left part of a block.
    if (this->error() != 0 && regular_ && ftruncate(descriptor, static_cast<off_t>(size())) != 0) {
      return errno;
    }
  } else if (padding_ != 0) {
    if (head.write_error == 0) head.write_error = static_cast<std::uint64_t>(error);
    write_at(descriptor, format::make_close_block(buffer, recording_, head), padding_);
  }
  return error;
}

}  // namespace telltale::ring

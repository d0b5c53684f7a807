#include "guest/ring/trace_file.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "guest/os/memory.hpp"

namespace telltale::ring {
namespace {

using format::Frame;

std::optional<Frame> frame_at(int descriptor, std::uint64_t offset) {
  std::array<std::uint8_t, sizeof(Frame)> buffer{};
  return format::peek_frame(read_at(descriptor, buffer, offset));
}

/// Reads back the heads of a file's blocks and appends index segments for them.
class Indexer {
 public:
  static constexpr std::size_t buffer_size = format::IndexBuilder::min_buffer_size;
  static constexpr std::size_t memory_size = 2 * buffer_size;

  Indexer(TraceFile& file, std::uint64_t recording, format::Buffer memory, std::uint64_t last_index)
      : file_(file),
        recording_(recording),
        heads_(memory.first(buffer_size)),
        builder_(memory.subspan(buffer_size)) {
    const auto head = last_index == 0 ? std::nullopt : read_head(last_index);
    if (!head || format::load<Frame>(head->data()).kind != format::BlockKind::index) return;
    format::ByteReader in(head->subspan(sizeof(Frame)));
    last_index_ = last_index;
    segment_start_ = indexed_ = std::min(format::get_record<format::IndexHead>(in).to, last_index);
  }

  /// While `settled` is false another writer may be in the middle of the last block.
  void index_until(std::uint64_t end, bool verify, bool settled) {
    while (indexed_ < end) {
      const auto head = read_head(indexed_);
      const std::uint64_t next =
          head ? indexed_ + format::load<Frame>(head->data()).block_size() : 0;
      if (!settled && (head ? next > end : end - indexed_ < buffer_size)) break;
      // A torn block's head may be whole, and its size then leads into the middle of another.
      const bool plausible = next == end || (head && format::peek_frame(glimpse(next)));
      if (!head || next > end || ((verify || !plausible) && !is_intact(next - indexed_))) {
        indexed_ = find_magic(indexed_ + format::block_alignment, end);
      } else if (builder_.add(indexed_, *head)) {
        indexed_ = next;
      } else if (!write_segment(end)) {
        return;
      }
    }
    write_segment(end);
  }

  [[nodiscard]] std::uint64_t indexed() const { return indexed_; }
  [[nodiscard]] std::uint64_t last_index() const { return last_index_; }

 private:
  /// Enough for a usual head. Each is looked at twice, so the last is kept to spare a system call.
  format::Bytes glimpse(std::uint64_t offset) {
    if (std::exchange(glimpsed_at_, offset) != offset) {
      glimpsed_ = read_at(file_.descriptor(), glimpse_room_, offset);
    }
    return glimpsed_;
  }

  /// The frame and head at `offset`, if they are intact.
  std::optional<format::Bytes> read_head(std::uint64_t offset) {
    format::Bytes block = glimpse(offset);
    std::copy(block.begin(), block.end(), heads_.begin());
    block = heads_.first(block.size());
    const auto frame = format::peek_frame(block);
    if (!frame) return std::nullopt;
    const std::size_t size = sizeof(Frame) + frame->head_size;
    if (size > block.size()) block = read_at(file_.descriptor(), heads_.first(size), offset);
    return format::head_is_intact(*frame, block) ? std::optional(block) : std::nullopt;
  }

  /// If it is, `heads_` still starts with its head.
  [[nodiscard]] bool is_intact(std::uint64_t size) const {
    if (size <= heads_.size()) return read_block(file_.descriptor(), indexed_, heads_).has_value();
    const Mapping large(size);
    return !large.ok() || read_block(file_.descriptor(), indexed_, large.memory());
  }

  /// The next offset at which a block may start.
  [[nodiscard]] std::uint64_t find_magic(std::uint64_t offset, std::uint64_t end) const {
    while (offset < end) {
      const format::Bytes bytes =
          read_at(file_.descriptor(), heads_.first(format::max_chunk_size), offset);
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

  bool write_segment(std::uint64_t earlier_size) {
    const format::Bytes segment =
        builder_.finish(recording_, {last_index_, segment_start_, indexed_});
    if (file_.append(segment) != 0) return false;
    // Others may have appended first, so it has to be looked for.
    const std::uint64_t checksum = format::load<Frame>(segment.data()).head_checksum;
    const std::uint64_t end = status_of(file_.descriptor()).value_or(FileStatus{}).size;
    std::uint64_t offset = end - std::min<std::uint64_t>(end, segment.size());
    for (std::uint64_t from = earlier_size / format::block_alignment * format::block_alignment;
         frame_at(file_.descriptor(), offset).value_or(Frame{}).head_checksum != checksum;
         from = offset + format::block_alignment) {
      offset = find_magic(from, end);
      if (offset >= end) return false;
    }
    last_index_ = offset;
    segment_start_ = indexed_;
    return true;
  }

  TraceFile& file_;
  std::uint64_t recording_;
  format::Buffer heads_;
  std::array<std::uint8_t, 256> glimpse_room_{};
  format::Bytes glimpsed_;
  std::uint64_t glimpsed_at_ = UINT64_MAX;
  format::IndexBuilder builder_;
  std::uint64_t last_index_ = 0;
  std::uint64_t segment_start_ = 0;
  std::uint64_t indexed_ = 0;  ///< Blocks before this are in `builder_` or in a written segment.
};

/// Removes the start of `blocks`, which a failed write left, if nothing has been put after it.
void take_back(int descriptor, format::Bytes blocks) {
  const auto status = status_of(descriptor);
  if (!status || !status->is_regular || status->size < blocks.size()) return;
  const std::uint64_t start = status->size - blocks.size();
  std::array<std::uint8_t, sizeof(Frame)> buffer{};
  const format::Bytes frame = blocks.first(std::min(blocks.size(), buffer.size()));
  const format::Bytes found = read_at(descriptor, buffer, start);
  if (std::equal(frame.begin(), frame.end(), found.begin(), found.end()))
    cut_file(descriptor, start);
}

}  // namespace

std::optional<format::Bytes> read_block(int descriptor, std::uint64_t offset,
                                        format::Buffer buffer) {
  const auto frame = frame_at(descriptor, offset);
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

std::optional<format::Ending> ending_of(int descriptor) {
  format::CloseBuffer buffer;
  const std::uint64_t size = status_of(descriptor).value_or(FileStatus{}).size;
  const auto block =
      size < buffer.size() ? std::nullopt : read_block(descriptor, size - buffer.size(), buffer);
  if (!block || format::load<Frame>(block->data()).kind != format::BlockKind::close) {
    return std::nullopt;
  }
  format::ByteReader head(block->subspan(sizeof(Frame)));
  return static_cast<format::Ending>(format::get_record<format::CloseHead>(head).ending);
}

std::optional<std::uint64_t> recording_of(int descriptor) {
  const auto frame = frame_at(descriptor, 0);
  return frame ? std::optional(frame->recording) : std::nullopt;
}

int TraceFile::append(format::Bytes blocks) {
  std::size_t written = 0;
  const int error = write_all(descriptor_, blocks, written);
  if (error == 0) return 0;
  if (written != 0) take_back(descriptor_, blocks.first(written));
  if (error_ == 0) error_ = error;
  return error;
}

void TraceFile::align(std::uint64_t size) {
  constexpr std::array<std::uint8_t, format::block_alignment> zeros{};
  std::size_t written = 0;
  write_all(descriptor_, format::Bytes(zeros).first(format::round_up(size, zeros.size()) - size),
            written);
}

void TraceFile::add_padding() {
  format::CloseBuffer buffer;
  append(format::make_padding_block(buffer, recording_));
}

std::uint64_t TraceFile::extend_index(std::uint64_t last_index, Indexing indexing,
                                      std::uint64_t least_bytes) {
  const auto status = status_of(descriptor_);
  if (!status || !status->is_regular || status->size < least_bytes ||
      (last_index < status->size && status->size - last_index < least_bytes)) {
    return last_index;
  }
  const Mapping memory(Indexer::memory_size);
  if (!memory.ok()) return least_bytes == 0 ? 0 : last_index;
  Indexer indexer(*this, recording_, memory.memory(), last_index);
  indexer.index_until(status->size, indexing == Indexing::whole_blocks, least_bytes == 0);
  return indexer.last_index();
}

int TraceFile::close(format::CloseHead head, std::uint64_t last_index, Indexing indexing) {
  if (indexing != Indexing::none) head.index = extend_index(last_index, indexing, 0);
  format::CloseBuffer buffer;
  const int error = append(format::make_close_block(buffer, recording_, head));
  if (error == 0) return 0;
  if (head.write_error == 0) head.write_error = static_cast<std::uint64_t>(error);
  close_in_padding(format::make_close_block(buffer, recording_, head));
  return error;
}

void TraceFile::close_in_padding(format::Bytes block) const {
  const std::uint64_t offset = frame_at(descriptor_, 0).value_or(Frame{}).block_size();
  if (frame_at(descriptor_, offset).value_or(Frame{}).kind != format::BlockKind::padding) return;
  const long flags = syscall(SYS_fcntl, descriptor_, F_GETFL);
  if (syscall(SYS_fcntl, descriptor_, F_SETFL, flags & ~O_APPEND) != 0) return;
  write_at(descriptor_, block, offset);
  syscall(SYS_fcntl, descriptor_, F_SETFL, flags);
}

}  // namespace telltale::ring

#include "control/observe/output/append.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <system_error>

#include "control/observe/kernel/files.hpp"
#include "guest/format/closing.hpp"

namespace telltale::control {
namespace {

struct FinalClose {
  std::uint64_t recording;
  format::CloseHead head;
};

std::optional<FinalClose> final_close_in(int file, off_t size) {
  format::CloseBuffer block{};
  const auto block_size = static_cast<off_t>(block.size());
  if (size < block_size || pread(file, block.data(), block.size(), size - block_size) < 0) {
    return std::nullopt;
  }
  const auto frame = format::peek_frame(block);
  if (!frame || frame->kind != format::BlockKind::close || !format::head_is_intact(*frame, block)) {
    return std::nullopt;
  }
  const auto head = format::parse_record<format::CloseHead>(format::head_of(*frame, block));
  return head ? std::optional(FinalClose{frame->recording, *head}) : std::nullopt;
}

class Appender {
 public:
  explicit Appender(const std::string& path)
      : path_(path), file_(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)) {
    if (!file_) throw std::system_error(errno, std::generic_category(), path_);
    first_size_ = lseek(file_.get(), 0, SEEK_END);
    size_ = static_cast<off_t>(format::round_up(first_size_, format::block_alignment));
  }

  void add(std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t written = pwrite(file_.get(), bytes.data(), bytes.size(), size_);
      if (written < 0) fail(path_);
      bytes.remove_prefix(static_cast<std::size_t>(written));
      size_ += written;
    }
  }

  /// A reader finds the index through the file's last block.
  void finish() {
    const auto earlier = final_close_in(file_.get(), first_size_);
    auto last = final_close_in(file_.get(), size_);
    if (!earlier || !last) return;
    last->head.index = earlier->head.index;
    format::CloseBuffer block;
    size_ -= static_cast<off_t>(block.size());
    add(format::as_text(format::make_close_block(block, last->recording, last->head)));
  }

  [[noreturn]] void fail(const std::string& culprit) const {
    const int error = errno;
    // Should this fail too, a reader skips what was half written.
    [[maybe_unused]] const int undone =
        first_size_ == 0 ? unlink(path_.c_str()) : ftruncate(file_.get(), first_size_);
    throw std::system_error(error, std::generic_category(), culprit);
  }

 private:
  const std::string& path_;
  observe::Descriptor file_;
  off_t first_size_ = 0;
  off_t size_ = 0;
};

}  // namespace

void append_blocks(std::string_view blocks, const std::string& to) {
  if (blocks.empty()) return;
  Appender appender(to);
  appender.add(blocks);
  appender.finish();
}

void append_trace(const std::string& from, const std::string& to) {
  const observe::Descriptor source(open(from.c_str(), O_RDONLY | O_CLOEXEC));
  if (!source) throw std::system_error(errno, std::generic_category(), from);
  if (lseek(source.get(), 0, SEEK_END) == 0) return;
  Appender appender(to);
  std::string buffer(std::size_t{1} << 20, '\0');
  for (off_t done = 0;;) {
    const ssize_t size = pread(source.get(), buffer.data(), buffer.size(), done);
    if (size < 0) appender.fail(from);
    if (size == 0) break;
    appender.add(std::string_view(buffer).substr(0, static_cast<std::size_t>(size)));
    done += size;
  }
  appender.finish();
}

}  // namespace telltale::control

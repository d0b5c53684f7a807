#include "formats/common/input/source.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace telltale::import {
namespace {

// Small enough to stay in the processor's cache between the kernel's copy and the parser.
constexpr std::size_t read_size = std::size_t{64} << 10;

}  // namespace

Source::Source(const File& file, Wait wait)
    : name_(file.name),
      file_(open(file.path.c_str(), O_RDONLY | O_CLOEXEC), file.name),
      wait_(std::move(wait)) {
  std::array<char, 4> magic{};
  const ssize_t size = pread(file_.number(), magic.data(), magic.size(), 0);
  decoder_ = decoder_for({magic.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))});
  if (decoder_) wrapped_.resize(read_size);
}

void Source::fill(std::size_t size) {
  if (ended_) return;
  // Moving no more than was consumed keeps the cost linear, however wide a window is asked for.
  if (begin_ > 0 && begin_ >= end_ - begin_) {
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    buffer_offset_ += begin_;
    end_ -= begin_;
    begin_ = 0;
  }
  while (end_ - begin_ < size && !ended_) {
    // The buffer grows with the data that is there, never with a size that a file merely claims.
    if (buffer_.size() < end_ + read_size) buffer_.resize(end_ + read_size);
    const std::span<char> room(buffer_.data() + end_, read_size);
    const std::size_t added = decoder_ ? unwrap(room) : read_file(room);
    end_ += added;
    ended_ = added == 0;
  }
}

std::size_t Source::read_file(std::span<char> into) {
  std::size_t size = file_.read(into);
  while (size == 0 && wait_ && wait_()) size = file_.read(into);
  file_offset_ += size;
  return size;
}

bool Source::read_wrapped() {
  const std::size_t kept = undecoded_.size();
  if (kept > 0) std::memmove(wrapped_.data(), undecoded_.data(), kept);
  const std::size_t added = read_file(std::span(wrapped_).subspan(kept));
  undecoded_ = {wrapped_.data(), kept + added};
  return added > 0;
}

std::size_t Source::unwrap(std::span<char> into) {
  std::span<char> room = into;
  while (fault_.empty() && room.size() == into.size()) {
    const std::size_t before = undecoded_.size();
    const std::string_view damage = decoder_->decode(undecoded_, room);
    const bool stalled = undecoded_.size() == before && room.size() == into.size();
    if (!damage.empty()) {
      fault_ = fmt::format("{}: offset {}: damaged {} data ({})", name_,
                           file_offset_ - undecoded_.size(), decoder_->name(), damage);
    } else if (stalled && !read_wrapped()) {
      if (decoder_->whole() && undecoded_.empty()) break;
      fault_ = fmt::format("{}: offset {}: the {} data is cut short", name_, file_offset_,
                           decoder_->name());
    }
  }
  return into.size() - room.size();
}

}  // namespace telltale::import

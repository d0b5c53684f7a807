#include "trace/write/block_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>
#include <utility>

#include "telltale/model.hpp"

namespace telltale::trace {
namespace {

constexpr std::size_t output_buffer_size = std::size_t{256} << 10;

}  // namespace

BlockFile::BlockFile(std::string path, Appears appears)
    : path_(std::move(path)),
      index_memory_(format::IndexBuilder::min_buffer_size),
      index_(index_memory_) {
  constexpr int flags = O_WRONLY | O_CREAT | O_CLOEXEC;
  constexpr mode_t private_to_user = 0600;
  if (appears == Appears::when_closed) {
    temporary_path_ = path_ + "." + std::to_string(std::random_device()()) + ".part";
    descriptor_ = ::open(temporary_path_.c_str(), flags | O_EXCL, private_to_user);
  } else {
    descriptor_ = ::open(path_.c_str(), flags | O_TRUNC, private_to_user);
  }
  if (descriptor_ < 0) fail();
  // Tells a follower that more may come. Where there are no locks, it goes by the file's growth.
  struct flock lock {};
  lock.l_type = F_WRLCK;
  ::fcntl(descriptor_, F_OFD_SETLK, &lock);
}

BlockFile::~BlockFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_path_.empty()) ::unlink(temporary_path_.c_str());
}

bool BlockFile::write(format::Bytes block) {
  if (!index_.add(size_, block)) {
    write_index(format::load<format::Frame>(block.data()).recording);
    index_.add(size_, block);
  }
  append(block);
  return true;
}

void BlockFile::end_recording(std::uint64_t recording, format::CloseHead head) {
  format::CloseBuffer buffer;
  head.index = 0;
  write(format::make_close_block(buffer, recording, head));
}

void BlockFile::close(std::uint64_t recording, format::CloseHead head) {
  write_index(recording);
  head.index = segment_.previous;
  format::CloseBuffer buffer;
  append(format::make_close_block(buffer, recording, head));
  flush();
  if (::close(std::exchange(descriptor_, -1)) != 0) fail();
  if (!temporary_path_.empty() && std::rename(temporary_path_.c_str(), path_.c_str()) != 0) fail();
  temporary_path_.clear();
}

void BlockFile::flush() {
  for (std::size_t done = 0; done < buffered_.size();) {
    const ssize_t written = ::write(descriptor_, buffered_.data() + done, buffered_.size() - done);
    if (written < 0 && errno != EINTR) {
      // What went out must not go out again, should the caller try once more.
      buffered_.erase(buffered_.begin(), buffered_.begin() + static_cast<std::ptrdiff_t>(done));
      fail();
    }
    if (written > 0) done += static_cast<std::size_t>(written);
  }
  buffered_.clear();
}

void BlockFile::append(format::Bytes bytes) {
  buffered_.insert(buffered_.end(), bytes.begin(), bytes.end());
  size_ += bytes.size();
  if (buffered_.size() >= output_buffer_size) flush();
}

void BlockFile::write_index(std::uint64_t recording) {
  segment_.to = size_;
  const format::Bytes block = index_.finish(recording, segment_);
  segment_ = {.previous = size_, .from = size_};
  append(block);
}

void BlockFile::fail() const {
  const int error = errno;
  throw Error(path_ + ": cannot write: " + std::generic_category().message(error));
}

}  // namespace telltale::trace

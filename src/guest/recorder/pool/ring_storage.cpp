#include "guest/recorder/pool/ring_storage.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "guest/recorder/warnings.hpp"

namespace telltale::recorder {
namespace {

int allocate(int descriptor, std::uint64_t offset, std::uint64_t size) {
  while (fallocate(descriptor, 0, static_cast<off_t>(offset), static_cast<off_t>(size)) != 0) {
    if (errno != EINTR) return errno;
  }
  return 0;
}

}  // namespace

bool RingStorage::create(const Config& config, Link& link, const ring::Path& trace,
                         std::uint64_t recording) {
  const std::size_t size = ring::Ring::size_for(config.geometry());
  if (region_.empty()) region_ = ring::map_private(size);
  if (region_.empty()) return false;
  size_ = size;
  error_ = create_file(config, link, trace, recording);
  // A failed mapping may have left a hole, and an earlier recording's last writers a few bytes.
  return error_ == 0 || ring::replace_with_private(memory());
}

int RingStorage::create_file(const Config& config, Link& link, const ring::Path& trace,
                             std::uint64_t recording) {
  ring::NewFile made;
  const auto create_in = [&](std::string_view folder, bool is_ring_folder) {
    made.path = ring::ring_path(folder, getpid(), recording);
    const int error = ring::create_ring_file(made, config.buffer, is_ring_folder);
    return error != 0 ? error : take(made, config.geometry());
  };
  const auto ask = [&] {
    std::uint64_t unused = 0;
    return link.ask_for_file({.kind = watcher::Request::Kind::make_ring,
                              .recording = recording,
                              .buffer_size = config.buffer},
                             made, unused) == 0 &&
           take(made, config.geometry()) == 0;
  };
  const bool asks_first = link.needs_deputy(trace);
  if (asks_first && ask()) return 0;
  int error = create_in(config.name.absolute(config.ring_folder.view()).view(), true);
  if (error != 0 && !config.has_callbacks())
    error = create_in(ring::folder_of(trace.view()), false);
  return error != 0 && !asks_first && link.exists() && ask() ? 0 : error;
}

/// Sizes the file, reserves its fixed part and maps it.
int RingStorage::take(const ring::NewFile& made, const ring::Geometry& geometry) {
  const int file = made.file.get();
  int error = ring::cut_file(file, size_) ? 0 : errno;
  ring::discard_write_signal(error);
  if (error == 0) error = allocate(file, 0, ring::Ring::fixed_size_for(geometry));
  if (error == 0 && !ring::replace_with_file(memory(), file, 0)) error = errno;
  if (error == 0 && (lock_holder_ = ring::hold_open(made.locked.get())).empty()) error = errno;
  if (error != 0) {
    unlink(made.path.c_str());
    return error;
  }
  // A huge page, or reading ahead on a disk, would need space that was never reserved.
  ring::advise(memory(), MADV_NOHUGEPAGE);
  ring::advise(memory(), MADV_RANDOM);
  file_.keep(file);
  path_ = made.path;
  return 0;
}

int RingStorage::descriptor() {
  if (file_.get() < 0 && !path_.empty()) {
    file_.keep(ring::open_known(path_.c_str(), file_.identity(), O_RDWR | O_NOFOLLOW).get());
  }
  return file_.get();
}

bool RingStorage::reserve(format::Buffer part) {
  if (path().empty()) return true;
  const auto page = static_cast<std::uint64_t>(getpagesize());
  const auto offset = static_cast<std::uint64_t>(part.data() - region_.data());
  const std::uint64_t start = offset / page * page;
  const std::uint64_t size = format::round_up(offset + part.size(), page) - start;

  // Since Linux 5.14 one call both reserves and maps the pages, and it needs no descriptor.
  constexpr int populate_write = 23;
  if (ring::advise(region_.subspan(start, size), populate_write)) return true;
  const int error = allocate(descriptor(), start, size);
  if (error != 0 && first_time(Trouble::ring_space)) {
    print_warning(Message::of("cannot grow ", path().view(), ": ", ring::error_text(error),
                              "; events that find no room are counted as lost"));
  }
  return error == 0;
}

void RingStorage::share_gates(format::Buffer gates) const {
  const int file = file_.get();
  if (file >= 0) ring::replace_with_file(gates, file, ring::Ring::gates_offset);
}

void RingStorage::detach() {
  if (size_ != 0) ring::replace_with_private(memory());
  file_.close();
}

void RingStorage::unlock() { ring::unmap(std::exchange(lock_holder_, {})); }

void RingStorage::remove_file() const {
  if (!path().empty()) unlink(path().c_str());
}

}  // namespace telltale::recorder

#include "guest/recorder/pool/ring_storage.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>

#include "guest/recorder/drain/trace_names.hpp"
#include "guest/recorder/warnings.hpp"
#include "guest/ring/folder.hpp"

namespace telltale::recorder {
namespace {

bool has_room(int folder, std::uint64_t bytes) {
  struct statvfs status = {};
  // A tmpfs with no limit reports no blocks at all.
  return fstatvfs(folder, &status) != 0 || status.f_blocks == 0 ||
         status.f_bavail * status.f_frsize >= bytes;
}

int allocate(int descriptor, std::uint64_t offset, std::uint64_t size) {
  while (fallocate(descriptor, 0, static_cast<off_t>(offset), static_cast<off_t>(size)) != 0) {
    if (errno != EINTR) return errno;
  }
  return 0;
}

/// Sizes the file, reserves its fixed part and maps it. 0 or an errno.
int map_ring_file(int descriptor, const ring::Geometry& geometry, format::Buffer& memory) {
  const std::size_t size = ring::Ring::size_for(geometry);
  if (!ring::try_lock(descriptor, ring::host_lock)) return EBUSY;
  if (ftruncate(descriptor, static_cast<off_t>(size)) != 0) {
    const int error = errno;
    ring::discard_write_signal(error);
    return error;
  }
  if (const int error = allocate(descriptor, 0, ring::Ring::fixed_size_for(geometry))) return error;
  void* const mapped = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (mapped == MAP_FAILED) return errno;
  // A huge page, or reading ahead on a disk, would need space that was never reserved.
  madvise(mapped, size, MADV_NOHUGEPAGE);
  madvise(mapped, size, MADV_RANDOM);
  memory = {static_cast<std::uint8_t*>(mapped), size};
  return 0;
}

}  // namespace

bool RingStorage::create(const Config& config, std::string_view trace_folder,
                         std::uint64_t recording) {
  error_ = create_in(absolute(config, config.ring_folder.view()).c_str(), config, recording, true);
  if (error_ != 0 && !config.has_callbacks()) {
    error_ = create_in(ring::Path::of(trace_folder).c_str(), config, recording, false);
  }
  if (error_ != 0) memory_ = ring::map_private(ring::Ring::size_for(config.geometry()));
  return !memory_.empty();
}

int RingStorage::create_in(const char* folder, const Config& config, std::uint64_t recording,
                           bool is_ring_folder) {
  const ring::Descriptor opened = ring::open_ring_folder(folder, is_ring_folder);
  if (!opened.ok()) return errno;
  constexpr std::uint64_t other_parts = std::uint64_t{512} << 10;
  if (!has_room(opened.get(), config.buffer + other_parts)) return ENOSPC;

  auto path = ring::Path::of(folder, '/', getpid(), '-');
  path.add_digits(recording, 16, 16).add(ring::ring_suffix);
  if (path.overflowed()) return ENAMETOOLONG;
  const char* const name = ring::name_of(path.view()).data();
  ring::Descriptor file =
      ring::open_file(name, O_RDWR | O_CREAT | O_EXCL | O_NOFOLLOW, opened.get());
  if (!file.ok()) return errno;
  if (const int error = map_ring_file(file.get(), config.geometry(), memory_)) {
    unlinkat(opened.get(), name, 0);
    return error;
  }
  file_.adopt(std::move(file), path.view());
  return 0;
}

bool RingStorage::reserve(format::Buffer part) {
  if (path().empty()) return true;
  const auto page = static_cast<std::uint64_t>(getpagesize());
  const auto offset = static_cast<std::uint64_t>(part.data() - memory_.data());
  const std::uint64_t start = offset / page * page;
  const std::uint64_t size = format::round_up(offset + part.size(), page) - start;

  // Since Linux 5.14 one call both reserves and maps the pages, and it needs no descriptor.
  constexpr int populate_write = 23;
  if (madvise(memory_.data() + start, size, populate_write) == 0) return true;
  const int descriptor = file_.descriptor();
  const int error = descriptor < 0 ? errno : allocate(descriptor, start, size);
  if (error != 0 && first_time(Trouble::ring_space)) {
    print_warning(Message::of("cannot grow ", path().view(), ": ", ring::error_text(error),
                              "; events that find no room are counted as lost"));
  }
  return error == 0;
}

void RingStorage::share_gates(format::Buffer gates) {
  const int descriptor = file_.descriptor();
  if (descriptor >= 0) ring::replace_with_file(gates, descriptor, ring::Ring::gates_offset);
}

void RingStorage::detach() {
  ring::replace_with_private(memory_);
  file_.close();
}

void RingStorage::remove_file() {
  if (!path().empty()) unlink(path().c_str());
}

}  // namespace telltale::recorder

#include "guest/ring/folder.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "guest/ring/access.hpp"
#include "guest/ring/layout.hpp"

namespace telltale::ring {
namespace {

Text<40> shared_memory_folder() { return Text<40>::of("/dev/shm/telltale-", geteuid()); }

}  // namespace

Path default_folder() {
  const char* const chosen = environment("TELLTALE_RING_DIR");
  return chosen != nullptr ? Path::of(chosen) : Path::of(shared_memory_folder().view());
}

Descriptor open_ring_folder(const char* path, bool create) {
  if (create) mkdir(path, S_IRWXU);
  if (shared_memory_folder().view() != path) return open_file(path, O_RDONLY | O_DIRECTORY);

  Descriptor folder = open_file(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  struct stat status = {};
  if (!folder.ok() || fstat(folder.get(), &status) != 0) return Descriptor();
  if (status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0) return folder;
  errno = EPERM;
  return Descriptor();
}

void for_each_ring(const char* folder, bool (*visit)(const char* path, void* context),
                   void* context) {
  const Descriptor opened = open_ring_folder(folder, false);
  if (!opened.ok()) return;
  FolderReader reader(opened.get());
  while (const auto entry = reader.next()) {
    if (entry->name.ends_with(ring_suffix) &&
        !visit(Path::of(folder, '/', entry->name).c_str(), context)) {
      return;
    }
  }
}

File::File(const char* path, Access access) {
  const bool steer = access == Access::steer;
  const Descriptor folder = open_ring_folder(Path::of(folder_of(path)).c_str(), false);
  if (folder.ok()) {
    descriptor_ =
        open_file(name_of(path).data(), (steer ? O_RDWR : O_RDONLY) | O_NOFOLLOW, folder.get())
            .release();
  }
  struct stat status = {};
  if (descriptor_ < 0 || fstat(descriptor_, &status) != 0) {
    error_ = errno;
    return;
  }
  error_ = status.st_uid == geteuid() ? EINVAL : EPERM;
  const auto size = static_cast<std::size_t>(status.st_size);
  if (error_ == EPERM || !S_ISREG(status.st_mode) || size < sizeof(Header)) return;

  void* const memory =
      mmap(nullptr, size, steer ? PROT_READ | PROT_WRITE : PROT_READ, MAP_SHARED, descriptor_, 0);
  if (memory == MAP_FAILED) {
    error_ = errno;
    return;
  }
  mapping_ = {static_cast<std::uint8_t*>(memory), size};
  view_ = View::of(mapping_);
  if (view_) error_ = 0;
}

File::~File() {
  unmap(mapping_);
  const Descriptor closed(descriptor_);
}

bool File::alive() const { return descriptor_ >= 0 && is_locked(descriptor_, host_lock); }

}  // namespace telltale::ring

#include "guest/ring/folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <cerrno>

#include "guest/os/memory.hpp"
#include "guest/ring/access.hpp"
#include "guest/ring/layout.hpp"

namespace telltale::ring {
namespace {

Text<40> shared_memory_folder() { return Text<40>::of("/dev/shm/telltale-", geteuid()); }

bool has_space(int folder, std::uint64_t bytes) {
  struct statfs status = {};
  // A tmpfs with no limit reports no blocks at all.
  return fstatfs(folder, &status) != 0 || status.f_blocks == 0 ||
         status.f_bavail * static_cast<std::uint64_t>(status.f_bsize) >= bytes;
}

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

Path ring_path(std::string_view folder, std::int64_t pid, std::uint64_t recording) {
  auto path = Path::of(folder, '/', pid, '-');
  path.add_digits(recording, 16, 16).add(ring_suffix);
  return path;
}

int create_ring_file(NewFile& made, std::uint64_t buffer, bool create_folder) {
  if (made.path.overflowed()) return ENAMETOOLONG;
  const Descriptor folder =
      open_ring_folder(Path::of(folder_of(made.path.view())).c_str(), create_folder);
  if (!folder.ok()) return errno;
  constexpr std::uint64_t other_parts = std::uint64_t{512} << 10;
  if (!has_space(folder.get(), buffer + other_parts)) return ENOSPC;

  const char* const name = name_of(made.path.view()).data();
  made.locked = open_file(name, O_RDWR | O_CREAT | O_EXCL | O_NOFOLLOW, folder.get());
  if (!made.locked.ok()) return errno;
  take_lock(made.locked.get(), host_lock);
  made.file = open_file(name, O_RDWR | O_NOFOLLOW, folder.get());
  if (made.file.ok() && identity_of(made.file.get()) == identity_of(made.locked.get())) return 0;
  const int error = made.file.ok() ? ESTALE : errno;
  unlinkat(folder.get(), name, 0);
  return error;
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

File::File(const char* path, Access access, Owner owner) {
  const Descriptor folder = open_ring_folder(Path::of(folder_of(path)).c_str(), false);
  const int flags = (access == Access::steer ? O_RDWR : O_RDONLY) | O_NOFOLLOW;
  if (folder.ok()) descriptor_ = open_file(name_of(path).data(), flags, folder.get()).release();
  map(access, owner);
}

File::File(int descriptor, Access access) : descriptor_(descriptor) { map(access, Owner::any); }

void File::map(Access access, Owner owner) {
  struct stat status = {};
  if (descriptor_ < 0 || fstat(descriptor_, &status) != 0) {
    error_ = errno;
    return;
  }
  error_ = owner == Owner::any || status.st_uid == geteuid() ? EINVAL : EPERM;
  const auto size = static_cast<std::size_t>(status.st_size);
  if (error_ == EPERM || !S_ISREG(status.st_mode) || size < sizeof(Header)) return;

  mapping_ = map_file(descriptor_, size, access == Access::steer);
  if (mapping_.empty()) {
    error_ = errno;
    return;
  }
  view_ = View::of(mapping_);
  if (view_) error_ = 0;
}

File::~File() {
  unmap(mapping_);
  const Descriptor closed(descriptor_);
}

bool File::alive() const {
  if (descriptor_ < 0) return false;
  const Lock lock = lock_state(descriptor_, host_lock);
  if (lock != Lock::unknown || !view_) return lock != Lock::free;
  return reinterpret_cast<const Header*>(mapping_.data())->tending.ended.get() == 0;
}

}  // namespace telltale::ring

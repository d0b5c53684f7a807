#include "guest/recorder/drain/trace_names.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

namespace telltale::recorder {
namespace {

// Unless it is optimised, std::string_view::starts_with needs the C++ runtime.
bool begins_with(std::string_view text, std::string_view start) {
  return ring::before(text, start.size()) == start;
}

constexpr std::string_view trace_suffix = ".tell";

ring::Shared<std::uint64_t> given_rank_plus_one;

std::string_view stem_of(std::string_view path) {
  return path.ends_with(trace_suffix) ? ring::before(path, path.size() - trace_suffix.size())
                                      : path;
}

std::uint64_t rank() {
  if (const std::uint64_t given = given_rank_plus_one.get()) return given - 1;
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    if (const char* const value = ring::environment(name)) return parse_count(value).value_or(0);
  }
  return 0;
}

/// The earlier trace's rotated parts and snapshots would otherwise be read with the new one.
void move_companions_aside(std::string_view path) {
  const std::string_view folder = ring::folder_of(path);
  const std::string_view stem = stem_of(ring::name_of(path));
  const auto opened = ring::open_file(ring::Path::of(folder).c_str(), O_RDONLY | O_DIRECTORY);
  ring::FolderReader reader(opened.get());
  while (const auto entry = reader.next()) {
    const std::string_view rest = ring::from(entry->name, stem.size());
    if (begins_with(entry->name, stem) && rest.ends_with(trace_suffix) &&
        (begins_with(rest, ".part-") || begins_with(rest, ".snapshot-"))) {
      move_aside(ring::Path::of(folder, '/', entry->name).c_str());
    }
  }
}

/// Fails with EBUSY if a live recording holds the name.
ring::Descriptor claim_name(const ring::Path& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    // A device such as /dev/null is written as it is, and never renamed.
    errno = S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
    return S_ISCHR(status.st_mode) ? ring::open_file(path.c_str(), O_RDWR) : ring::Descriptor();
  }
  // Only the holder of a file's lock moves it, so racing processes never move each other's.
  for (int attempt = 0; attempt < 100; ++attempt) {
    ring::Descriptor file = ring::open_file(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW);
    if (file.ok()) {
      if (!ring::try_lock(file.get(), trace_lock)) break;
      if (fstat(file.get(), &status) != 0) return ring::Descriptor();
      if (ring::identity_of(path.c_str()) != ring::identity_of(file.get())) continue;
      if (status.st_size == 0 && status.st_nlink == 1 && status.st_uid == geteuid()) {
        fchmod(file.get(), S_IRUSR | S_IWUSR);
        return file;
      }
    } else if (const int error = errno;
               (error != ELOOP && error != EACCES) || lstat(path.c_str(), &status) != 0) {
      errno = error;
      return file;
    }
    if (!move_aside(path.c_str())) return ring::Descriptor();
    move_companions_aside(path.view());
  }
  errno = EBUSY;
  return ring::Descriptor();
}

}  // namespace

bool move_aside(const char* path) {
  for (std::uint64_t number = 1;; ++number) {
    const auto aside = ring::Path::of(path, '.', number);
    errno = ENAMETOOLONG;
    if (aside.overflowed()) return false;
    if (renameat2(AT_FDCWD, path, AT_FDCWD, aside.c_str(), RENAME_NOREPLACE) == 0) return true;
    if (errno == EINVAL || errno == ENOSYS) {  // Network file systems lack the flag.
      if (access(aside.c_str(), F_OK) != 0) return rename(path, aside.c_str()) == 0;
    } else if (errno != EEXIST) {
      return errno == ENOENT;
    }
  }
}

ring::Path absolute(const Config& config, std::string_view path) {
  if (path.starts_with('/') || config.directory.empty()) return ring::Path::of(path);
  return ring::Path::of(config.directory.view(), '/', path);
}

ring::Path wanted_trace_path(const Config& config) {
  const std::string_view pattern = config.file.view();
  ring::Path path = pattern.starts_with('/') ? ring::Path() : absolute(config, "");
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char escape = pattern[i] == '%' && i + 1 < pattern.size() ? pattern[++i] : '\0';
    utsname system{};
    switch (escape) {
      case '\0':
      case '%':
        path.add(pattern[i]);
        break;
      case 'p':
        path.add(getpid());
        break;
      case 'h':
        uname(&system);
        path.add(system.nodename);
        break;
      case 'r':
        path.add(rank());
        break;
      default:
        path.add('%', escape);
    }
  }
  return path;
}

ring::Path numbered_path(std::string_view trace, std::string_view word, std::uint64_t number) {
  auto path = ring::Path::of(stem_of(trace), '.', word, '-');
  path.add_digits(number, 10, 6).add(trace_suffix);
  return path;
}

ring::Descriptor claim_trace(ring::Path& path, const Config& config) {
  const ring::Path wanted = path;
  // A child leaves its parent's name alone even if the parent has gone, as a daemon's has.
  struct stat status = {};
  const bool parents = config.forked && config.file.view().find("%p") == std::string_view::npos &&
                       (stat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode));
  for (int attempt = parents ? 1 : 0; attempt < 1000; ++attempt) {
    if (attempt > 0) {
      path = ring::Path::of(stem_of(wanted.view()), '.', getpid());
      if (attempt > 1) path.add('.', attempt);
      path.add(trace_suffix);
    }
    errno = ENAMETOOLONG;
    if (wanted.overflowed() || path.overflowed()) break;
    ring::Descriptor file = claim_name(path);
    if (file.ok() || errno != EBUSY) return file;
  }
  return ring::Descriptor();
}

void set_rank(std::string_view rank) {
  if (const auto number = parse_count(rank)) given_rank_plus_one.set(*number + 1);
}

}  // namespace telltale::recorder

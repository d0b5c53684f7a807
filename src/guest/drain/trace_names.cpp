#include "guest/drain/trace_names.hpp"

#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "guest/os/memory.hpp"
#include "guest/ring/trace_file.hpp"

namespace telltale::drain {
namespace {

// Unless it is optimised, std::string_view::starts_with needs the C++ runtime.
bool begins_with(std::string_view text, std::string_view start) {
  return ring::before(text, start.size()) == start;
}

constexpr std::string_view trace_suffix = ".tell";

std::string_view stem_of(std::string_view path) {
  return path.ends_with(trace_suffix) ? ring::before(path, path.size() - trace_suffix.size())
                                      : path;
}

/// Visits the path and number of each NAME.WORD-NNNNNN.tell.
template <class Visit>
void for_each_numbered(std::string_view trace, std::string_view word, Visit visit) {
  const std::string_view folder = ring::folder_of(trace);
  const auto start = ring::Path::of(stem_of(ring::name_of(trace)), '.', word, '-');
  const auto opened = ring::open_file(ring::Path::of(folder).c_str(), O_RDONLY | O_DIRECTORY);
  ring::FolderReader reader(opened.get());
  while (const auto entry = reader.next()) {
    if (!begins_with(entry->name, start.view()) || !entry->name.ends_with(trace_suffix)) continue;
    const std::string_view digits = stem_of(ring::from(entry->name, start.view().size()));
    if (digits.empty() || digits.find_first_not_of("0123456789") != std::string_view::npos)
      continue;
    std::uint64_t number = 0;
    for (const char digit : digits) number = number * 10 + static_cast<std::uint64_t>(digit - '0');
    visit(ring::Path::of(folder, '/', entry->name), number);
  }
}

std::uint64_t last_part_of(std::string_view trace) {
  std::uint64_t last = 0;
  for_each_numbered(trace, "part", [&](const ring::Path&, std::uint64_t number) {
    last = std::max(last, number);
  });
  return last;
}

/// What the first block of an earlier trace says.
struct EarlierTrace {
  bool is_trace = false;
  bool rotated = false;
  ring::Lock rings_lock = ring::Lock::unknown;
};

EarlierTrace look_at(int descriptor) {
  const ring::Mapping buffer(format::max_chunk_size);
  const auto block = buffer.ok() ? ring::read_block(descriptor, 0, buffer.memory()) : std::nullopt;
  if (!block) return {};
  format::ByteReader body(format::body_of(format::load<format::Frame>(block->data()), *block));
  if (body.number() != static_cast<std::uint64_t>(format::EntryTag::process)) return {};
  const auto process = format::parse_record<format::ProcessEntry>(format::as_bytes(body.text()));
  if (!process) return {};
  const auto ring_path = ring::Path::of(process->ring_path);
  const ring::Descriptor ring_file = ring_path.view().ends_with(ring::ring_suffix)
                                         ? ring::open_file(ring_path.c_str(), O_RDONLY | O_NOFOLLOW)
                                         : ring::Descriptor();
  return {true, (process->flags & format::process_excerpt) != 0,
          ring::lock_state(ring_file.get(), ring::host_lock)};
}

/// A trace that the watcher has just rotated is not yet locked by its host, and some file systems
/// have no locks. So the ring is asked too; and with no word from either, only a closed trace is
/// known to be finished.
bool may_be_live(int descriptor, ring::Lock own_lock, const EarlierTrace& earlier) {
  if (earlier.rings_lock != ring::Lock::unknown) return earlier.rings_lock == ring::Lock::held;
  if (own_lock != ring::Lock::unknown) return false;
  return earlier.is_trace ? !ring::ending_of(descriptor)
                          : ring::status_of(descriptor).value_or(ring::FileStatus{}).size == 0;
}

/// Its rotated parts and snapshots would otherwise be read with the new trace. A folder may hold
/// thousands of other processes' files, so it is searched only if there is a sign of any.
bool set_aside(const ring::Path& path, const EarlierTrace& earlier, const Claim& claim) {
  const auto move = [](const ring::Path& file, std::uint64_t) { move_aside(file.c_str()); };
  if (claim.rotate_keep != 0 && earlier.is_trace) {
    const ring::Path part = numbered_path(path.view(), "part", last_part_of(path.view()) + 1);
    errno = ENAMETOOLONG;
    return !part.overflowed() && rename(path.c_str(), part.c_str()) == 0;
  }
  if (!move_aside(path.c_str())) return false;
  if (earlier.rotated) for_each_numbered(path.view(), "part", move);
  if (ring::identity_of(numbered_path(path.view(), "snapshot", 1).c_str())) {
    for_each_numbered(path.view(), "snapshot", move);
  }
  return true;
}

int open_again(ring::NewFile& made, ring::Descriptor locked, ring::FileIdentity identity) {
  made.file = ring::open_known(made.path.c_str(), identity, ring::trace_flags);
  made.locked = std::move(locked);
  return made.file.ok() ? 0 : errno;
}

/// A device such as /dev/null is written as it is, and never renamed.
int claim_special_file(ring::NewFile& made, const struct stat& status) {
  if (!S_ISCHR(status.st_mode)) return S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
  made.file = ring::open_file(made.path.c_str(), O_RDWR);
  return made.file.ok() ? 0 : errno;
}

/// Fails with EBUSY if another recording has the name, and is to keep it.
int claim_name(ring::NewFile& made, const Claim& claim) {
  const char* const path = made.path.c_str();
  struct stat status = {};
  if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) return claim_special_file(made, status);
  // Only the holder of a file's lock moves it, so racing processes never move each other's.
  for (int attempt = 0; attempt < 100; ++attempt) {
    ring::Descriptor file = ring::open_file(path, O_RDWR | O_CREAT | O_EXCL | O_NOFOLLOW);
    const bool created = file.ok();
    if (!created && errno != EEXIST) return errno;
    if (!created) file = ring::open_file(path, O_RDWR | O_NOFOLLOW);
    EarlierTrace earlier;
    if (file.ok()) {
      const ring::Lock lock = ring::take_lock(file.get(), ring::trace_lock);
      if (lock == ring::Lock::held) return EBUSY;
      if (fstat(file.get(), &status) != 0) return errno;
      const ring::FileIdentity identity{status.st_dev, status.st_ino};
      if (ring::identity_of(path) != identity) continue;
      // As mktemp and logrotate leave one.
      const bool is_own_blank =
          lock == ring::Lock::free && status.st_nlink == 1 && status.st_uid == geteuid();
      if (status.st_size == 0 && (created || is_own_blank)) {
        fchmod(file.get(), S_IRUSR | S_IWUSR);
        return open_again(made, std::move(file), identity);
      }
      earlier = look_at(file.get());
      if (may_be_live(file.get(), lock, earlier)) return EBUSY;
    } else if (errno == ENOENT) {
      continue;
    } else if (errno != ELOOP && errno != EACCES) {
      return errno;
    }
    if (claim.earlier == Earlier::left) return EBUSY;
    if (!set_aside(made.path, earlier, claim)) return errno;
  }
  return EBUSY;
}

/// Leaves room among `keep` files for the one that has just been begun.
std::uint64_t prune_parts(std::string_view trace, std::uint64_t keep) {
  const std::uint64_t last = last_part_of(trace);
  for_each_numbered(trace, "part", [&](const ring::Path& part, std::uint64_t number) {
    if (last - number + 1 >= keep) unlink(part.c_str());
  });
  return last;
}

}  // namespace

bool move_aside(const char* path) {
  for (std::uint64_t number = 1;; ++number) {
    const auto aside = ring::Path::of(path, '.', number);
    errno = ENAMETOOLONG;
    if (aside.overflowed()) return false;
    if (renameat2(AT_FDCWD, path, AT_FDCWD, aside.c_str(), RENAME_NOREPLACE) == 0) return true;
    if (errno == EINVAL || errno == ENOSYS) {  // Network file systems lack the flag.
      if (!ring::identity_of(aside.c_str())) return rename(path, aside.c_str()) == 0;
    } else if (errno != EEXIST) {
      return errno == ENOENT;
    }
  }
}

ring::Path NamePattern::absolute(std::string_view path) const {
  if (path.starts_with('/') || directory.empty()) return ring::Path::of(path);
  return ring::Path::of(directory.view(), '/', path);
}

ring::Path NamePattern::expand(std::int64_t pid, std::uint64_t rank) const {
  const std::string_view pattern = file.view();
  ring::Path path = pattern.starts_with('/') ? ring::Path() : absolute("");
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char escape = pattern[i] == '%' && i + 1 < pattern.size() ? pattern[++i] : '\0';
    utsname system{};
    switch (escape) {
      case '\0':
      case '%':
        path.add(pattern[i]);
        break;
      case 'p':
        path.add(pid);
        break;
      case 'h':
        uname(&system);
        path.add(system.nodename);
        break;
      case 'r':
        path.add(rank);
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

int claim_trace(ring::NewFile& made, const Claim& claim, std::uint64_t& parts_made) {
  const ring::Path wanted = made.path;
  struct stat status = {};
  const bool is_parents =
      claim.name_is_parents && (stat(wanted.c_str(), &status) != 0 || S_ISREG(status.st_mode));
  int error = EBUSY;
  for (int attempt = is_parents ? 1 : 0; attempt < 100000 && error == EBUSY; ++attempt) {
    if (attempt > 0) {
      made.path = ring::Path::of(stem_of(wanted.view()), '.', claim.pid);
      if (attempt > 1) made.path.add('.', attempt);
      made.path.add(trace_suffix);
    }
    error = wanted.overflowed() || made.path.overflowed() ? ENAMETOOLONG : claim_name(made, claim);
  }
  const bool continues = error == 0 && claim.rotate_keep != 0 && claim.earlier != Earlier::left;
  parts_made = continues ? prune_parts(made.path.view(), claim.rotate_keep) : 0;
  return error;
}

int claim_if_unused(ring::NewFile& made) { return claim_name(made, {0, false, Earlier::left, 0}); }

}  // namespace telltale::drain

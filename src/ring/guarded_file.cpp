#include "ring/guarded_file.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <cerrno>

namespace telltale::ring {
namespace {

/// Another thread of the host may have taken the number, even one that was opened a moment ago.
void close_if_ours(int number, FileIdentity ours) {
  if (identity_of(number) == ours) const Descriptor closed(number);
}

int move_high(int number, FileIdentity ours) {
  // Not above the usual limit: the kernel's table grows to the highest number, and fork copies it.
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const auto high = static_cast<int>(std::min<rlim_t>(limit.rlim_cur, 1024) / 16 * 15);
  const int moved = fcntl(number, F_DUPFD_CLOEXEC, high);
  if (moved < 0) return number;
  close_if_ours(number, ours);
  return moved;
}

}  // namespace

void GuardedFile::adopt(Descriptor file, std::string_view path) {
  identity_ = identity_of(file.get()).value_or(FileIdentity{});
  path_.clear();
  path_.add(path);
  number_plus_one_.store(move_high(file.release(), identity_) + 1);
}

int GuardedFile::descriptor() {
  std::optional<int> number;
  // A host that is taking one number after another takes each that is opened, so let it finish.
  if (wait_until([&] { return (number = try_descriptor()).has_value(); }, 50 * millisecond)) {
    return number.value_or(-1);
  }
  errno = ESTALE;
  return -1;
}

std::optional<int> GuardedFile::try_descriptor() {
  const int number = number_plus_one_.load() - 1;
  errno = EBADF;
  if (number < 0 || identity_of(number) == identity_) return number;

  const auto named = identity_of(path_.c_str());
  if (named) errno = ESTALE;
  if (named != identity_) return -1;
  const int opened = open_file(path_.c_str(), O_RDWR | O_NOFOLLOW).release();
  if (opened < 0) return -1;
  if (identity_of(opened) != identity_) return std::nullopt;
  const int moved = move_high(opened, identity_);
  if (identity_of(moved) != identity_) return std::nullopt;
  if (number_plus_one_.replace(number + 1, moved + 1)) return moved;
  close_if_ours(moved, identity_);
  return std::nullopt;
}

void GuardedFile::close() {
  const int number = number_plus_one_.exchange(0) - 1;
  if (number >= 0) close_if_ours(number, identity_);
}

}  // namespace telltale::ring

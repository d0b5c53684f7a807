#include "ring/guarded_file.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <cerrno>

namespace telltale::ring {
namespace {

Descriptor move_high(Descriptor file) {
  // Not above the usual limit: the kernel's table grows to the highest number, and fork copies it.
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const auto high = static_cast<int>(std::min<rlim_t>(limit.rlim_cur, 1024) / 16 * 15);
  Descriptor moved(fcntl(file.get(), F_DUPFD_CLOEXEC, high));
  return moved.ok() ? std::move(moved) : std::move(file);
}

}  // namespace

void GuardedFile::adopt(Descriptor file, std::string_view path) {
  identity_ = identity_of(file.get()).value_or(FileIdentity{});
  path_.clear();
  path_.add(path);
  number_plus_one_.store(move_high(std::move(file)).release() + 1);
}

int GuardedFile::descriptor() {
  for (;;) {
    const int number = number_plus_one_.load() - 1;
    errno = EBADF;
    if (number < 0 || identity_of(number) == identity_) return number;

    Descriptor reopened = open_file(path_.c_str(), O_RDWR | O_NOFOLLOW);
    if (!reopened.ok()) return -1;
    reopened = move_high(std::move(reopened));
    errno = ESTALE;
    if (identity_of(reopened.get()) != identity_) return -1;
    if (number_plus_one_.replace(number + 1, reopened.get() + 1)) return reopened.release();
  }
}

void GuardedFile::close() {
  const int number = number_plus_one_.exchange(0) - 1;
  if (number >= 0 && identity_of(number) == identity_) const Descriptor closed(number);
}

}  // namespace telltale::ring

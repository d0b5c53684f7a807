#include "guest/os/kept_descriptor.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace telltale::ring {

int first_high_number() {
  // Not above the usual limit: the kernel's table grows to the highest number, and fork copies it.
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<int>(std::min<rlim_t>(limit.rlim_cur, 1024) / 16 * 15);
}

void KeptDescriptor::keep(int descriptor) {
  const auto file = identity_of(descriptor);
  if (!file || changing_.exchange(true)) return;
  int number = get();
  if (number >= 0) {
    number = static_cast<int>(syscall(SYS_dup3, descriptor, number, O_CLOEXEC));
  } else {
    number = duplicate(descriptor, first_high_number()).release();
    if (number < 0) number = duplicate(descriptor, STDERR_FILENO + 1).release();
  }
  if (number >= 0) adopt(number, *file);
  changing_.store(false);  // Pairs with the next caller's exchange.
}

void KeptDescriptor::adopt(int number, FileIdentity identity) {
  device_.set(identity.device);
  inode_.set(identity.inode);
  number_plus_one_.store(number + 1);  // Pairs with the load in `unchecked`.
}

void KeptDescriptor::close() {
  const Descriptor closed(get());
  number_plus_one_.store(0);
}

int KeptDescriptor::get() const {
  const int number = unchecked();
  return number >= 0 && identity_of(number) == identity() ? number : -1;
}

}  // namespace telltale::ring

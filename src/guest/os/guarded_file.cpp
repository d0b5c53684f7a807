#include "guest/os/guarded_file.hpp"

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
  const int moved = duplicate(number, high).release();
  if (moved < 0) return number;
  close_if_ours(number, ours);
  return moved;
}

}  // namespace

void GuardedFile::adopt(Descriptor file, std::string_view path) {
  identity_ = identity_of(file.get()).value_or(FileIdentity{});
  path_.clear();
  path_.add(path);
  publish(-1, move_high(file.release(), identity_));
}

int GuardedFile::hosts_number() const { return hosts_.current_plus_one.load() - 1; }

void GuardedFile::inherit(int number) {
  if (number < 0) return;
  Descriptor inherited(number);
  if (identity_of(number) == identity_ && publish(-1, number)) inherited.release();
}

bool GuardedFile::publish(int expected, int number) {
  if (this_threads_table() == DescriptorTable::own) own_tables_thread_.set(thread_id());
  // Pairs with the loads in try_descriptor and reopen.
  return here().current_plus_one.replace(expected + 1, number + 1);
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
  const int number = here().current_plus_one.load() - 1;
  if (number >= 0 && identity_of(number) == identity_) return number;
  errno = EBADF;
  if (number < 0 && elsewhere().current_plus_one.load() == 0) return -1;

  close_leftover();  // There is room for only one.
  const int opened = reopen().release();
  if (opened < 0) return -1;
  if (identity_of(opened) != identity_) {
    // In the host's table the number may be the host's by now. In our own it is ours to close.
    if (this_threads_table() == DescriptorTable::own) const Descriptor closed(opened);
    return std::nullopt;
  }
  const int moved = move_high(opened, identity_);
  if (identity_of(moved) != identity_) return std::nullopt;
  if (publish(number, moved)) return moved;
  close_if_ours(moved, identity_);
  return std::nullopt;
}

Descriptor GuardedFile::reopen() const {
  // The drain thread's link to the file holds even while the file is being renamed.
  if (const int number = own_.current_plus_one.load() - 1; number >= 0) {
    const auto link = Text<64>::of("/proc/self/task/", own_tables_thread_.get(), "/fd/", number);
    if (identity_of(link.c_str()) == identity_) {
      if (Descriptor file = open_file(link.c_str(), O_RDWR); file.ok()) return file;
    }
  }
  const auto named = identity_of(path_.c_str());
  if (named) errno = ESTALE;
  return named == identity_ ? open_file(path_.c_str(), O_RDWR | O_NOFOLLOW) : Descriptor();
}

void GuardedFile::close() {
  close_leftover();
  const int number = here().current_plus_one.exchange(0) - 1;
  if (number >= 0) close_if_ours(number, identity_);

  Numbers& other = elsewhere();
  if (const int plus_one = other.current_plus_one.load()) {
    other.leftover_device.set(identity_.device);
    other.leftover_inode.set(identity_.inode);
    other.leftover_plus_one.store(plus_one);  // Pairs with the load in close_leftover.
    other.current_plus_one.store(0);
  }
}

void GuardedFile::close_leftover() {
  Numbers& numbers = here();
  const int plus_one = numbers.leftover_plus_one.load();
  const FileIdentity left{numbers.leftover_device.get(), numbers.leftover_inode.get()};
  if (plus_one != 0 && numbers.leftover_plus_one.replace(plus_one, 0)) {
    close_if_ours(plus_one - 1, left);
  }
}

}  // namespace telltale::ring

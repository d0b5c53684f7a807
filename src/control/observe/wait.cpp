#include "control/observe/wait.hpp"

#include <fmt/core.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <span>

namespace telltale::control::observe {
namespace {

struct BlockingCall {
  long number;
  const char* name;
  telltale_os_wait kind;
  bool takes_descriptor = false;  ///< As its first argument.
};

// clang-format off
#define TELLTALE_CALL(name, kind) {SYS_##name, #name, TELLTALE_OS_##kind}
#define TELLTALE_CALL_ON_FILE(name, kind) {SYS_##name, #name, TELLTALE_OS_##kind, true}
constexpr BlockingCall blocking_calls[] = {
    TELLTALE_CALL(futex, CONDITION), TELLTALE_CALL(semop, CONDITION),
    TELLTALE_CALL(semtimedop, CONDITION), TELLTALE_CALL(futex_waitv, CONDITION),
    TELLTALE_CALL_ON_FILE(flock, LOCK), TELLTALE_CALL_ON_FILE(fcntl, LOCK),
    TELLTALE_CALL(nanosleep, SLEEP), TELLTALE_CALL(clock_nanosleep, SLEEP),
    TELLTALE_CALL(ppoll, POLL), TELLTALE_CALL(pselect6, POLL), TELLTALE_CALL(epoll_pwait, POLL),
    TELLTALE_CALL(epoll_pwait2, POLL), TELLTALE_CALL(accept, POLL), TELLTALE_CALL(accept4, POLL),
    TELLTALE_CALL(io_uring_enter, POLL),
    TELLTALE_CALL(wait4, CHILD), TELLTALE_CALL(waitid, CHILD), TELLTALE_CALL(clone, CHILD),
    TELLTALE_CALL(clone3, CHILD),
    TELLTALE_CALL(rt_sigsuspend, SIGNAL), TELLTALE_CALL(rt_sigtimedwait, SIGNAL),
    TELLTALE_CALL_ON_FILE(read, IO), TELLTALE_CALL_ON_FILE(write, IO),
    TELLTALE_CALL_ON_FILE(readv, IO), TELLTALE_CALL_ON_FILE(writev, IO),
    TELLTALE_CALL_ON_FILE(pread64, IO), TELLTALE_CALL_ON_FILE(pwrite64, IO),
    TELLTALE_CALL_ON_FILE(preadv, IO), TELLTALE_CALL_ON_FILE(pwritev, IO),
    TELLTALE_CALL_ON_FILE(preadv2, IO), TELLTALE_CALL_ON_FILE(pwritev2, IO),
    TELLTALE_CALL_ON_FILE(fsync, IO), TELLTALE_CALL_ON_FILE(fdatasync, IO),
    TELLTALE_CALL_ON_FILE(syncfs, IO), TELLTALE_CALL_ON_FILE(sync_file_range, IO),
    TELLTALE_CALL_ON_FILE(fallocate, IO), TELLTALE_CALL_ON_FILE(ftruncate, IO),
    TELLTALE_CALL_ON_FILE(sendfile, IO), TELLTALE_CALL_ON_FILE(splice, IO),
    TELLTALE_CALL_ON_FILE(copy_file_range, IO), TELLTALE_CALL_ON_FILE(getdents64, IO),
    TELLTALE_CALL_ON_FILE(ioctl, IO), TELLTALE_CALL_ON_FILE(connect, IO),
    TELLTALE_CALL_ON_FILE(recvfrom, IO), TELLTALE_CALL_ON_FILE(sendto, IO),
    TELLTALE_CALL_ON_FILE(recvmsg, IO), TELLTALE_CALL_ON_FILE(sendmsg, IO),
    TELLTALE_CALL_ON_FILE(recvmmsg, IO), TELLTALE_CALL_ON_FILE(sendmmsg, IO),
    TELLTALE_CALL_ON_FILE(fstat, IO), TELLTALE_CALL_ON_FILE(readahead, IO),
    TELLTALE_CALL(openat, IO), TELLTALE_CALL(openat2, IO), TELLTALE_CALL(close, IO),
    TELLTALE_CALL(newfstatat, IO), TELLTALE_CALL(statx, IO), TELLTALE_CALL(faccessat, IO),
    TELLTALE_CALL(unlinkat, IO), TELLTALE_CALL(renameat, IO), TELLTALE_CALL(renameat2, IO),
    TELLTALE_CALL(mkdirat, IO), TELLTALE_CALL(truncate, IO), TELLTALE_CALL(sync, IO),
    TELLTALE_CALL(msync, IO), TELLTALE_CALL(io_getevents, IO), TELLTALE_CALL(io_submit, IO),
    TELLTALE_CALL(msgrcv, IO), TELLTALE_CALL(msgsnd, IO), TELLTALE_CALL(mq_timedreceive, IO),
    TELLTALE_CALL(mq_timedsend, IO),
    TELLTALE_CALL(mmap, KERNEL), TELLTALE_CALL(munmap, KERNEL), TELLTALE_CALL(mremap, KERNEL),
    TELLTALE_CALL(mprotect, KERNEL), TELLTALE_CALL(madvise, KERNEL), TELLTALE_CALL(brk, KERNEL),
    TELLTALE_CALL(mlock, KERNEL), TELLTALE_CALL(execve, KERNEL), TELLTALE_CALL(exit_group, KERNEL),
    TELLTALE_CALL(membarrier, KERNEL), TELLTALE_CALL(getrandom, KERNEL),
    TELLTALE_CALL(sched_setaffinity, KERNEL), TELLTALE_CALL(restart_syscall, KERNEL),
#ifdef __x86_64__
    TELLTALE_CALL(poll, POLL), TELLTALE_CALL(select, POLL), TELLTALE_CALL(epoll_wait, POLL),
    TELLTALE_CALL(pause, SIGNAL), TELLTALE_CALL(vfork, CHILD), TELLTALE_CALL(open, IO),
    TELLTALE_CALL(stat, IO), TELLTALE_CALL(lstat, IO), TELLTALE_CALL(access, IO),
    TELLTALE_CALL(unlink, IO), TELLTALE_CALL(rename, IO), TELLTALE_CALL(mkdir, IO),
    TELLTALE_CALL(rmdir, IO),
#endif
};
#undef TELLTALE_CALL
#undef TELLTALE_CALL_ON_FILE
// clang-format on

std::string file_behind(const Task& task, std::uint64_t descriptor) {
  std::string target = read_link(task.path(fmt::format("fd/{}", static_cast<int>(descriptor))));
  // Such as "socket:[4711]", whose number says nothing and would make each a name of its own.
  if (target.starts_with("pipe:") || target.starts_with("socket:")) target.resize(target.find(':'));
  return target;
}

/// The words around a futex.
class FutexWords {
 public:
  FutexWords(const Task& task, std::uint64_t address) {
    const std::span<std::byte> bytes = std::as_writable_bytes(std::span(words_));
    // Apart, if the first try fails: the futex may begin its mapping.
    if (task.peek(address - before * 4, bytes) == 0) {
      static_cast<void>(task.peek(address, bytes.subspan(before * 4)));
    }
  }
  std::uint32_t operator[](int index) const { return words_[before + index]; }

 private:
  static constexpr std::size_t before = 3;
  std::array<std::uint32_t, before + 5> words_{};
};

/// Nothing if the futex is not a lock's, and 0 if its holder is not known. A futex does not say
/// what it is for, so this goes by the value waited on and by how glibc lays out its locks:
///
///   mutex            futex (2), count, owner, users, kind
///   read-write lock  readers, writers, phase futex (2 or 3), writers' futex (3), 0, 0, writer
std::optional<std::uint32_t> lock_holder(const Task& task, const Entry& entry, bool in_glibc,
                                         const IsThread& is_thread) {
  constexpr std::uint64_t second_lock_pi = 13;  // FUTEX_LOCK_PI2
  const std::uint64_t operation = entry.arguments[1] & 0x7f;
  const auto awaited = static_cast<std::uint32_t>(entry.arguments[2]);
  const bool inherits_priority = operation == FUTEX_LOCK_PI || operation == second_lock_pi;
  const bool is_robust = (awaited & FUTEX_WAITERS) != 0;
  if (!inherits_priority && !is_robust && awaited != 2 && awaited != 3) return std::nullopt;

  const FutexWords word(task, entry.arguments[0]);
  const std::uint32_t owner = word[0] & FUTEX_TID_MASK;
  if (inherits_priority) return is_thread(owner) ? owner : 0;
  if (is_robust) return is_thread(owner) && word[2] == owner ? std::optional(owner) : std::nullopt;
  if (awaited == 2 && is_thread(word[2]) && word[3] != 0 && word[4] < 1024) return word[2];
  if (awaited == 3 && word[2] == 0 && word[3] == 0 && is_thread(word[4])) return word[4];
  if (awaited == 3 && word[1] == 0 && word[2] == 0 && is_thread(word[3])) return word[3];
  if (!in_glibc || awaited != 2) return std::nullopt;
  // glibc's own locks, such as malloc's and stdio's, keep no owner; nor do a lock's readers.
  const bool awaits_readers = (word[-2] & 7) == 2 && word[-2] >= 8 && (word[1] | 2) == 3 &&
                              word[2] == 0 && word[3] == 0 && word[4] == 0;
  return operation == FUTEX_WAIT || awaits_readers ? std::optional(0U) : std::nullopt;
}

bool polls_nothing(std::string_view call, const Entry& entry) {
  if (call == "poll" || call == "ppoll") return static_cast<int>(entry.arguments[1]) == 0;
  return call.find("select") != std::string_view::npos && static_cast<int>(entry.arguments[0]) == 0;
}

}  // namespace

telltale_os_wait wait_in_channel(std::string_view channel) {
  constexpr std::pair<std::string_view, telltale_os_wait> parts[] = {
      {"freez", TELLTALE_OS_STOPPED},
      {"refrigerator", TELLTALE_OS_STOPPED},
      {"get_signal", TELLTALE_OS_STOPPED},
      {"futex", TELLTALE_OS_CONDITION},
      {"nanosleep", TELLTALE_OS_SLEEP},
      {"poll", TELLTALE_OS_POLL},
      {"select", TELLTALE_OS_POLL},
      {"accept", TELLTALE_OS_POLL},
      {"do_wait", TELLTALE_OS_CHILD},
      {"sigsuspend", TELLTALE_OS_SIGNAL},
      {"sigtimedwait", TELLTALE_OS_SIGNAL},
      {"pause", TELLTALE_OS_SIGNAL},
      {"locks_", TELLTALE_OS_LOCK},
      {"setlk", TELLTALE_OS_LOCK},
      {"userfault", TELLTALE_OS_PAGE_FAULT},
      {"pipe_", TELLTALE_OS_IO},
      {"unix_", TELLTALE_OS_IO},
      {"sk_", TELLTALE_OS_IO},
      {"wait_woken", TELLTALE_OS_IO},
      {"_packets", TELLTALE_OS_IO},
      {"folio_wait", TELLTALE_OS_IO},
      {"on_page", TELLTALE_OS_IO},
      {"jbd2", TELLTALE_OS_IO},
      {"submit_bio", TELLTALE_OS_IO},
      {"dirty_pages", TELLTALE_OS_IO}};
  for (const auto& [part, kind] : parts) {
    if (channel.find(part) != std::string_view::npos) return kind;
  }
  return TELLTALE_OS_UNKNOWN;
}

Wait describe_wait(const Task& task, char state, const std::optional<Entry>& entry, bool in_glibc,
                   const IsThread& is_thread) {
  if (state == 'T' || state == 't') return {TELLTALE_OS_STOPPED};
  if (!entry) return {wait_in_channel(task.channel())};
  if (entry->call == Entry::no_call) {
    const bool frozen = wait_in_channel(task.channel()) == TELLTALE_OS_STOPPED;
    return {frozen ? TELLTALE_OS_STOPPED : TELLTALE_OS_PAGE_FAULT};
  }
  const auto* call = std::ranges::find(blocking_calls, entry->call, &BlockingCall::number);
  if (call == std::end(blocking_calls)) {
    return {TELLTALE_OS_KERNEL, fmt::format("system call {}", entry->call)};
  }
  Wait wait{call->kind, call->name};
  if (call->takes_descriptor) wait.file = file_behind(task, entry->arguments[0]);
  if (call->number == SYS_restart_syscall) {
    // A sleep, poll or futex that goes on after a stop.
    wait.kind = wait_in_channel(task.channel());
  } else if (call->number == SYS_futex) {
    if (const auto holder = lock_holder(task, *entry, in_glibc, is_thread)) {
      wait.kind = TELLTALE_OS_LOCK;
      wait.holder = *holder;
    }
  } else if (polls_nothing(wait.call, *entry)) {
    wait.kind = TELLTALE_OS_SLEEP;
  }
  return wait;
}

}  // namespace telltale::control::observe

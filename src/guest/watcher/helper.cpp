#include "guest/watcher/helper.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "guest/watcher/shedding.hpp"
#include "guest/watcher/watcher.hpp"

namespace telltale::watcher {
namespace {

struct Start {
  Estate estate;
  Sockets sockets;
  int family_file;
  int ready;  ///< A socket that it closes once it holds none of the host's descriptors.
};

std::array<pid_t, 16> unreaped_helpers;

/// After unshare(CLONE_NEWPID) the next child becomes the new namespace's init.
bool next_child_would_be_init() {
  const auto own = ring::identity_of("/proc/self/ns/pid");
  return own && own != ring::identity_of("/proc/self/ns/pid_for_children");
}

/// A file cannot be sealed while any process has it mapped for writing.
bool family_lives(int family_file) {
  return syscall(SYS_fcntl, family_file, F_ADD_SEALS, F_SEAL_WRITE) != 0 && errno == EBUSY;
}

int run_helper(void* argument) {
  // The original is on a stack that is about to be shed.
  Start& original = *static_cast<Start*>(argument);
  Start start{original.estate, std::move(original.sockets), original.family_file, original.ready};
  start.sockets.hosts_end.release();
  std::array kept{start.sockets.own_end.get(), start.sockets.listener.get(), start.family_file,
                  start.ready};
  close_all_but(kept);
  syscall(SYS_close, start.ready);
  detach_from_session();
  const rlimit no_core{0, 0};  // It would hold the host's memory.
  setrlimit(RLIMIT_CORE, &no_core);
  shed_memory();

  Watcher watcher(start.estate, start.sockets, nullptr);
  for (std::int64_t pause = ring::millisecond;
       watcher.is_needed() || family_lives(start.family_file);) {
    // Nothing says when the last relative has gone, so that is looked at ever more seldom.
    if (!watcher.is_needed()) pause = std::min(2 * pause, ring::second);
    watcher.step(watcher.is_needed() ? -1 : pause);
  }
  // A short-lived child's last request may have come just now.
  watcher.catch_up();
  syscall(SYS_exit_group, 0);
  return 0;
}

}  // namespace

void detach_from_session() {
  setsid();
  syscall(SYS_chdir, "/");
  prctl(PR_SET_NAME, "telltale-watch");
  // The host's handlers must not run here. Of the signals that end a process, it heeds SIGKILL.
  for (const int fault : {SIGSEGV, SIGILL, SIGFPE, SIGTRAP, SIGSYS}) signal(fault, SIG_DFL);
  ring::CutGuard::install();
  const std::uint64_t all_but_bus_error = ~(std::uint64_t{1} << (SIGBUS - 1));
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all_but_bus_error, nullptr, sizeof all_but_bus_error);
}

Helper start_helper(const Estate& estate, Sockets& sockets) {
  constexpr std::size_t stack_size = std::size_t{256} << 10;
  const ring::Mapping stack(stack_size);
  const ring::Descriptor family_file(
      static_cast<int>(syscall(SYS_memfd_create, "telltale", MFD_CLOEXEC | MFD_ALLOW_SEALING)));
  Descriptors ready;
  if (!stack.ok() || !make_socket_pair(ready) || next_child_would_be_init()) return {};

  Start start{estate, std::exchange(sockets, Sockets()), family_file.get(), ready[1].get()};
  // With no signal for its exit. And a debugger would take such a child for a thread.
  const pid_t pid = clone(run_helper, stack.memory().data() + stack_size, CLONE_UNTRACED, &start);
  sockets.hosts_end = std::move(start.sockets.hosts_end);
  if (pid <= 0) return {};
  // Until then a pipe that the host closes would not end, nor a file that it has written be run.
  ready[1] = ring::Descriptor();
  pollfd closed{ready[0].get(), POLLIN, 0};
  timespec patience{1, 0};
  syscall(SYS_ppoll, &closed, 1L, &patience, nullptr, 0L);
  return {pid, ring::map_file(family_file.get(), 1)};
}

void reap_helper(pid_t helper, std::int64_t patience) {
  const auto reap = [](pid_t child) {
    return syscall(SYS_wait4, child, nullptr, WNOHANG | __WCLONE, nullptr) != 0;
  };
  for (pid_t& earlier : unreaped_helpers) {
    if (earlier != 0 && reap(earlier)) earlier = 0;
  }
  if (helper == 0 || ring::wait_until([&] { return reap(helper); }, patience)) return;
  const auto place = std::find(unreaped_helpers.begin(), unreaped_helpers.end(), 0);
  if (place != unreaped_helpers.end()) *place = helper;
}

}  // namespace telltale::watcher

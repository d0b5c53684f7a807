// Hosts that are short of memory, of system calls or of a sound file system.

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/fsuid.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "host.hpp"

namespace host {
namespace {

void install_filter(std::span<sock_filter> rules) {
  const sock_fprog program{static_cast<unsigned short>(rules.size()), rules.data()};
  REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

/// Any other call kills the process. `numbers` are split by spaces.
void allow_only(const char* numbers) {
  std::array<sock_filter, 512> rules{};
  std::size_t count = 0;
  rules[count++] = BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr));
  for (char* end = nullptr; *numbers != '\0'; numbers = end) {
    const auto number = static_cast<std::uint32_t>(std::strtoul(numbers, &end, 10));
    rules[count++] = BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1);
    rules[count++] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  }
  rules[count++] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
  install_filter(std::span(rules).first(count));
}

/// As on Lustre mounted without `flock`.
void refuse_locks() {
  std::array<sock_filter, 7> rules{
      {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fcntl, 0, 4),
       BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[1])),
       BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, F_OFD_GETLK, 0, 2),
       BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, F_OFD_SETLKW, 1, 0),
       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  install_filter(rules);
}

#ifndef __SANITIZE_THREAD__
/// These must hold before the recorder's constructor runs.
void confine(int /*count*/, char** /*words*/, char** variables) {
  for (char** entry = variables; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const char* const value = std::strchr(*entry, '=') + 1;
    if (variable.starts_with("ALLOWED_CALLS=")) allow_only(value);
    if (variable.starts_with("REFUSE_LOCKS=")) refuse_locks();
    if (variable.starts_with("SPARE_KILOBYTES=")) {
      const rlim_t bytes = (status_number("VmSize") + std::strtoull(value, nullptr, 10)) << 10;
      const rlimit limit{bytes, bytes};
      REQUIRE(setrlimit(RLIMIT_AS, &limit) == 0);
    }
  }
}
[[gnu::section(".preinit_array"), gnu::used]] constexpr auto confine_first = confine;
#endif

/// Every way of recording, with no system call of its own but for one thread and one child.
SCENARIO(whole_interface) {
  REQUIRE(telltale::start() == 0);
  telltale::name_stream("main");
  telltale::label(telltale::Address{0x10}, "nursery");
  telltale::Meter meter("size");
  meter.add(1);
  note(std::string(100000, 'x'));
  {
    const auto span = work.begin(1, "long");
    in_threads(1, [](std::uint32_t) { emit_ticks(1, 200000); });
  }
  if (fork() == 0) {
    emit_ticks(2, 200000);
    std::exit(0);
  }
  int status = 0;
  REQUIRE(wait(&status) > 0 && status == 0);
  syscall(SYS_close_range, 3, ~0U, 0);
  emit_ticks(0, 200000);
  const int flushed = telltale::flush();
  REQUIRE(flushed == 0 || flushed == ENOTSUP);
  REQUIRE(telltale::snapshot("snapshot.out") == 0);
  say("ready");
  await_line();
  telltale::stop();
}

SCENARIO(plain_ticks) { emit_ticks(0, argument(0)); }

SCENARIO(growth_when_not_recording) {
  const std::uint64_t before = status_number("VmSize");
  emit_ticks(0, 10);
  const auto span = work.begin(1, "unrecorded");
  telltale::label(telltale::Address{0x10}, "nursery");
  telltale::Meter meter("size");
  meter.add(1);
  say(std::to_string(status_number("VmSize") - before));
}

SCENARIO(restarts) {
  std::uint64_t settled = 0;
  for (std::uint64_t round = 0; round < argument(0); ++round) {
    unlink("t.tell");
    REQUIRE(telltale::start({.file = "t.tell"}) == 0);
    tick(0, round);
    REQUIRE(telltale::stop() == 0);
    if (round == 5) settled = status_number("VmSize");
  }
  say(std::to_string(status_number("VmSize") - settled));
}

SCENARIO(locked_memory) {
  const rlimit ordinary{8 << 20, 8 << 20};
  setrlimit(RLIMIT_MEMLOCK, &ordinary);
  if (geteuid() == 0) REQUIRE(setuid(65534) == 0);
  const bool before = std::string_view(text_argument(0)) == "before";
  if (before) REQUIRE(mlockall(MCL_FUTURE) == 0);
  const int error = telltale::start({.file = "t.tell", .buffer = 1 << 18, .ring_dir = "rings"});
  if (!before) mlockall(MCL_FUTURE);
  emit_ticks(0, 100000);
  say(error != 0 ? std::strerror(error) : "recorded");
  if (error == 0) REQUIRE(telltale::stop() == 0);
}

/// As on NFS with root_squash.
SCENARIO(foreign_owner) {
  setfsuid(65534);
  const telltale::Recording recording({.file = "t.tell", .ring_dir = "rings"});
  emit_ticks(0, 10);
}

SCENARIO(tampered_trace) {
  REQUIRE(telltale::start({.file = "t.tell"}) == 0);
  const telltale::Symbol name = telltale::symbol("from before");
  telltale::label(telltale::Address{0x20}, "earlier");
  emit_ticks(0, 100000);
  REQUIRE(telltale::flush() == 0);
  REQUIRE(std::string_view(text_argument(0)) == "truncate" ? truncate("t.tell", 0) == 0
                                                           : unlink("t.tell") == 0);
  say(std::strerror(telltale::flush()));
  telltale::label(telltale::Address{0x10}, "nursery");
  emit_ticks(1, 100000);
  static constinit telltale::Event<telltale::Symbol, telltale::Address> named{"test.named",
                                                                              {"name", "address"}};
  named(name, telltale::Address{0x10});
  REQUIRE(telltale::flush() == 0);
  REQUIRE(telltale::stop() == 0);
}

}  // namespace
}  // namespace host

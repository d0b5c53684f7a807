// Hosts that fork workers, give up their rights or change namespaces, and what the watcher does for
// them.

#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <random>

#include "guest/recorder/first_recorder.hpp"
#include "guest/ring/header.hpp"
#include "host.hpp"

namespace host {
namespace {

template <class Body>
void in_child(Body body) {
  const pid_t pid = fork();
  if (pid == 0) {
    body();
    _exit(0);
  }
  int status = 0;
  REQUIRE(waitpid(pid, &status, 0) == pid && status == 0);
}

/// What a process can do only while it has one thread and no child.
SCENARIO(alone) {
  static volatile std::sig_atomic_t children_ended = 0;
  signal(SIGCHLD, [](int) { children_ended = 1; });
  REQUIRE(telltale::start({.file = "t.tell"}) == 0);
  emit_ticks(0, 100000);
  REQUIRE(status_number("Threads") == 1);
  REQUIRE(wait(nullptr) < 0 && errno == ECHILD);
  REQUIRE(unshare(CLONE_NEWUSER) == 0 || errno != EINVAL);
  emit_ticks(0, 100000, 100000);
  REQUIRE(telltale::stop() == 0);
  REQUIRE(children_ended == 0);
}

SCENARIO(idle) {
  emit_ticks(0, 1000);
  sleep_ms(50);
  const std::uint64_t before = status_number("voluntary_ctxt_switches");
  sleep_ms(1500);
  say(std::to_string(status_number("voluntary_ctxt_switches") - before) + " wake-ups of " +
      std::to_string(status_number("Threads")) + " threads");
}

SCENARIO(large_heap) {
  constexpr std::size_t size = std::size_t{128} << 20;
  void* const heap =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::memset(heap, 1, size);
  const telltale::Recording recording({.file = "t.tell"});
  emit_ticks(0, 10);
  say("started");
  await_line();
}

SCENARIO(quiet_child) {
  in_child([] {
    emit_ticks(0, 1000);
    say("child " + std::to_string(getpid()));
    await_line();
  });
}

SCENARIO(short_children) {
  for (std::uint64_t n = 0; n < argument(0); ++n) in_child([n] { tick(0, n); });
  say("forked");
  await_line();
}

void give_up(std::string_view what) {
  constexpr uid_t nobody = 65534;
  if (what == "root_folder" || what == "everything")
    REQUIRE(chroot("jail") == 0 && chdir("/") == 0);
  if (what == "namespaces" || what == "everything") {
    REQUIRE(unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS) == 0);
  }
  if (what == "user_namespace") REQUIRE(unshare(CLONE_NEWUSER) == 0);
  if (what == "descriptors") REQUIRE(syscall(SYS_close_range, 3, ~0U, 0) == 0);
  if (what == "user" || what == "descriptors" || what == "everything") {
    REQUIRE(setgroups(0, nullptr) == 0 && setgid(nobody) == 0 && setuid(nobody) == 0);
  }
}

/// Each worker first emits after the change, and then forks one of its own.
SCENARIO(workers) {
  emit_ticks(0, 100);
  for (std::uint32_t worker = 1; worker <= 2; ++worker) {
    in_child([worker] {
      give_up(text_argument(0));
      emit_ticks(worker, 30000);
      in_child([worker] { emit_ticks(10 + worker, 30000); });
      if (worker == 1) std::exit(0);
    });
  }
}

SCENARIO(worker_without_descriptors) {
  emit_ticks(0, 100);
  in_child([] {
    say(std::to_string(getpid()));
    const rlimit none{0, 0};
    setrlimit(RLIMIT_NOFILE, &none);
    emit_ticks(1, 100);
  });
}

/// Run as pid 1. Its child is pid 1 too.
SCENARIO(pid_one) {
  REQUIRE(getpid() == 1);
  emit_ticks(0, 50000);
  REQUIRE(unshare(CLONE_NEWPID) == 0);
  in_child([] {
    REQUIRE(getpid() == 1);
    emit_ticks(1, 100000);
  });
  emit_ticks(0, 50000, 50000);
}

/// It emits nothing after this, as it would harm itself.
void scribble(std::mt19937_64& random) {
  auto* const ring = static_cast<std::uint8_t*>(const_cast<void*>(telltale_debug_v1.ring));
  auto& header = *reinterpret_cast<telltale::ring::Header*>(ring);
  header.trace.path.set(text_argument(1));
  header.tending.snapshot_wanted.set(1);
  // The header, and then the descriptors of the chunks and the first slots.
  for (const std::size_t reach : {std::size_t{1024}, sizeof header, std::size_t{200} << 10}) {
    for (int count = 0; count < 40; ++count) {
      const std::uint64_t word = random() >> random() % 64;
      std::memcpy(ring + 8 + random() % reach / 8 * 8, &word, sizeof word);
    }
    sleep_ms(40);
  }
}

SCENARIO(vandal) {
  emit_ticks(0, 100000);
  const std::string_view how = text_argument(0);
  if (how.starts_with("cut")) {
    REQUIRE(truncate(telltale_debug_v1.ring_path, how == "cut_all" ? 0 : 100000) == 0);
  } else {
    std::mt19937_64 random(argument(0));
    scribble(random);
  }
  sleep_ms(120);
  _exit(7);
}

}  // namespace
}  // namespace host

// Hosts that treat every descriptor as theirs.

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "host.hpp"

namespace host {
namespace {

constexpr int reused_numbers = 1000;

void close_from(int first) {
  for (int descriptor = first; descriptor < 1023; ++descriptor) close(descriptor);
}

SCENARIO(close_everything) {
  emit_ticks(0, 50000);
  REQUIRE(telltale::flush() == 0);
  REQUIRE(chdir("elsewhere") == 0);
  const int error_output = fcntl(2, F_DUPFD, 1023);
  close_from(0);
  REQUIRE(open("mine", O_RDWR | O_CREAT, 0600) == 0);
  for (int descriptor = 1; descriptor < reused_numbers; ++descriptor) {
    REQUIRE(dup2(0, descriptor) == descriptor);
  }
  emit_ticks(0, 200000, 50000);
  note(std::string(17 << 20, 'x'));  // Worth a warning, but standard error is now the host's file.
  telltale::stop();
  for (int descriptor = 0; descriptor < reused_numbers; ++descriptor) {
    if (fcntl(descriptor, F_GETFD) < 0) dup2(error_output, 2);
    REQUIRE(fcntl(descriptor, F_GETFD) >= 0);
  }
}

/// Each round leaves the watcher work to do while the numbers change hands.
SCENARIO(churn_descriptors) {
  for (std::uint64_t round = 0; round < argument(0); ++round) {
    { const auto trigger = work.begin(0, ""); }
    emit_ticks(0, 2000, round * 2000);
    close_from(3);
    REQUIRE(open("mine", O_RDWR | O_CREAT, 0600) == 3);
    for (int number = 4; number < reused_numbers; ++number) REQUIRE(dup2(3, number) == number);
    for (int number = 3; number < reused_numbers; ++number) REQUIRE(fcntl(number, F_GETFD) == 0);
  }
}

bool is_locked_against_a_child(int descriptor) {
  const pid_t child = fork();
  if (child == 0) _exit(lockf(descriptor, F_TEST, 0) == 0 ? 0 : 1);
  int status = 0;
  return waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 1;
}

SCENARIO(start_with_open_files) {
  const int locked = open("locked", O_RDWR | O_CREAT, 0600);
  REQUIRE(lockf(locked, F_LOCK, 0) == 0);
  std::array<int, 2> ends{};
  REQUIRE(pipe2(ends.data(), O_NONBLOCK) == 0);
  // Below the recorder's numbers, between them and above them.
  const std::array writers{ends[1], dup2(ends[1], 961), dup2(ends[1], 1000)};
  REQUIRE(telltale::start({.file = "t.tell"}) == 0);
  for (const int writer : writers) REQUIRE(close(writer) == 0);
  char byte = 0;
  REQUIRE(read(ends[0], &byte, 1) == 0);
  REQUIRE(is_locked_against_a_child(locked));
}

bool holds_deleted_trace() {
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    for (const auto& entry : std::filesystem::directory_iterator(thread.path() / "fd")) {
      std::error_code closed_meanwhile;
      const std::string target = std::filesystem::read_symlink(entry, closed_meanwhile);
      if (target.ends_with(".tell (deleted)")) return true;
    }
  }
  return false;
}

SCENARIO(outlive_old_parts) {
  std::uint64_t round = 0;
  const auto emit_until = [&](auto done) {
    for (; !done(); ++round) {
      REQUIRE(round < 4000);
      emit_ticks(0, 2000, round * 2000);
      sleep_ms(2);
    }
  };
  const int first = open("t.tell", O_PATH);
  emit_until([&] {
    struct stat status = {};
    return fstat(first, &status) == 0 && status.st_nlink == 0;
  });
  close(first);
  emit_until([] { return !holds_deleted_trace(); });
}

/// Moves the folder the moment that the new file has its name, before the rotation is over.
SCENARIO(move_rotated_trace) {
  emit_ticks(0, 10);
  REQUIRE(telltale::flush() == 0);
  while (access("before/t.part-000001.tell", F_OK) != 0) sched_yield();
  while (access("before/t.tell.next", F_OK) == 0) sched_yield();
  REQUIRE(rename("before", "after") == 0);
  emit_ticks(0, 10, 10);
}

}  // namespace
}  // namespace host

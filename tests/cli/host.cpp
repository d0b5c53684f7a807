// A recording program that does what its arguments say, in order, and then what it reads from
// standard input after `listen`.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "telltale/telltale.hpp"

namespace {

constinit telltale::Event<std::uint32_t> tick{"host.tick", {"number"}, {.kind = "ticks"}};
constinit telltale::Event<> tock{"host.tock", {}, {.kind = "tocks"}};
constinit telltale::Span<std::uint32_t> work{"host.work", {"job"}};

std::uint32_t ticks = 0;

void say(const char* word) {
  std::printf("%s %d\n", word, getpid());
  std::fflush(stdout);
}

// Each line is one round of a tick and a tock.
void listen() {
  say("listening");
  for (int c = 0, round = 0; (c = std::getchar()) != EOF;) {
    if (c != '\n') continue;
    tick(ticks++);
    tock();
    std::printf("round %d\n", ++round);
    std::fflush(stdout);
  }
}

[[noreturn]] void die_at_work() {
  const auto open = work.begin(7);
  tick(ticks++);
  std::raise(SIGKILL);
  std::abort();
}

}  // namespace

int main(int /*argc*/, char** argv) {
  for (char** next = argv + 1; *next != nullptr;) {
    const std::string_view step = *next++;
    if (step == "tick") {
      for (int count = std::atoi(*next++); count > 0; --count) tick(ticks++);
    } else if (step == "fork") {
      if (fork() != 0) wait(nullptr);
    } else if (step == "detach") {
      if (fork() != 0) return 0;
    } else if (step == "exec") {
      execv(argv[0], next - 1);
    } else if (step == "await") {
      say("awaiting");
      for (const char* file = *next++; access(file, F_OK) != 0;) usleep(1000);
    } else if (step == "sleep") {
      usleep(1000 * std::atoi(*next++));
    } else if (step == "listen") {
      listen();
    } else if (step == "die") {
      die_at_work();
    } else if (step == "exit") {
      return std::atoi(*next);
    } else {
      std::abort();
    }
  }
}

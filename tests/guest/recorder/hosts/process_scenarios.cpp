// Dying, forking, exiting, and hosts that are careless with what is not theirs.

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "host.hpp"

namespace host {
namespace {

constinit telltale::Event<std::uint32_t, std::uint64_t, telltale::Symbol> named_tick{
    "test.named_tick", {"writer", "n", "name"}};

/// Ticks, and now and then a new name, with `progress` telling how many have returned.
void tick_forever(std::uint32_t writer) {
  progress(writer + 32) = static_cast<std::uint64_t>(gettid());
  for (std::uint64_t n = 0;; ++n) {
    if (n % 500 == 0) {
      named_tick(writer, n, telltale::symbol("name " + std::to_string(n)));
      std::this_thread::yield();
    }
    tick(writer, n);
    progress(writer).store(n + 1, std::memory_order_release);
  }
}

SCENARIO(busy) { in_threads(argument(0), tick_forever); }

void open_deeply(std::uint32_t depth, std::uint32_t most, void (*at_bottom)()) {
  const std::string what(300, 'w');
  const auto span = work.begin(depth, depth == 0 ? what : std::string_view("inner"));
  if (depth + 1 < most) open_deeply(depth + 1, most, at_bottom);
  if (depth + 1 == most) at_bottom();
}

void die() {
  const std::string_view how = text_argument(0);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  signal(SIGSEGV, SIG_DFL);  // Not a sanitizer's.
  if (how == "kill") raise(SIGKILL);
  if (how == "segfault") raise(SIGSEGV);
  if (how == "abort") std::abort();
  if (how == "_exit") _exit(0);
  if (how == "exec") execlp("true", "true", nullptr);
}

SCENARIO(die) {
  telltale::label(telltale::Address{0x10}, "nursery");
  open_deeply(0, argument(1), [] {
    emit_ticks(0, 20000);
    touch(telltale::Address{0x10});
    die();
  });
}

SCENARIO(deep_spans) {
  open_deeply(0, 100, [] {});
}

SCENARIO(single_stepped) {
  REQUIRE(telltale::start({.file = "parent.tell", .buffer = 1 << 14}) == 0);
  progress(0) = 0;
  if (fork() != 0) {
    wait(nullptr);
    return;
  }
  emit_ticks(0, 740);
  REQUIRE(telltale_define(&work.definition()) == 0);
  telltale::Span<> earlier{"test.earlier"};
  earlier.begin().end();  // So that the next span begins inline.
  progress(0) = 740;
  say("child " + std::to_string(getpid()));
  while (progress(1) == 0) {
  }
  {
    const auto span = work.begin(1, "stepped");
    progress(2) = 1;
    for (std::uint64_t n = 740; n < 840; ++n) {
      tick(0, n);
      progress(0) = n + 1;
    }
  }
  progress(2) = 2;
  _exit(0);
}

SCENARIO(fork_under_load) {
  std::atomic<bool> done = false;
  telltale::label(telltale::Address{0x10}, "inherited");
  const telltale::Symbol name = telltale::symbol("from the parent");
  telltale::Meter meter("parent's");
  meter.add(1);
  auto span = work.begin(1, "parent's");
  std::thread forker([&] {
    for (int child = 0; child < 8; ++child) {
      const pid_t pid = fork();
      if (pid == 0) {
        if (child == 0) _exit(0);  // It emits nothing, and so leaves no trace.
        span.end();
        named_tick(7, 0, name);
        touch(telltale::Address{0x10});
        emit_ticks(7, 20000);
        if (child % 2 == 0) _exit(0);
        telltale::stop();
        _exit(0);
      }
      int status = 0;
      REQUIRE(waitpid(pid, &status, 0) == pid && status == 0);
    }
    done = true;
  });
  REQUIRE(telltale::recording());
  in_threads(2, [&](std::uint32_t writer) {
    for (std::uint64_t n = 0; !done; ++n) {
      tick(writer, n);
      if (n % 100 == 0) telltale::symbol(std::to_string(n));
      if (n % 100 == 0) usleep(50);
    }
  });
  forker.join();
}

SCENARIO(fork_with_own_recording) {
  const telltale::Recording recording({.file = "t.tell"});
  play_fork_under_load();
}

SCENARIO(threads_in_child) {
  if (fork() != 0) {
    wait(nullptr);
    return;
  }
  std::atomic<int> waiting = 4;
  in_threads(4, [&](std::uint32_t writer) {
    for (--waiting; waiting != 0;) {
    }
    emit_ticks(writer, 5000);
  });
  std::exit(0);
}

SCENARIO(run_again) {
  emit_ticks(0, 10);
  if (fork() == 0) execl("/proc/self/exe", "host", "ticks", "1", "20", nullptr);
  wait(nullptr);
}

struct EmitsWhenDestroyed {
  const char* text;
  bool armed = false;
  ~EmitsWhenDestroyed() {
    if (armed) note(text);
  }
};
EmitsWhenDestroyed static_object{"static destructor"};

bool wants_edges() { return std::getenv("EMIT_AT_EDGES") != nullptr; }

#ifndef __SANITIZE_THREAD__
void before_libraries(int /*count*/, char** /*words*/, char** variables) {
  // The C library sets this only after these functions have run.
  if (environ == nullptr) environ = variables;
  if (wants_edges()) note("before the library's constructor");
}
[[gnu::section(".preinit_array"), gnu::used]] constexpr auto run_first = before_libraries;
#endif

[[gnu::destructor(101)]] void after_everything() {
  if (wants_edges()) note("last destructor");
}

SCENARIO(edges) {
  static_object.armed = true;
  REQUIRE(std::atexit([] { note("atexit"); }) == 0);
  pthread_key_t key{};
  pthread_key_create(&key, [](void*) { note("key destructor"); });
  std::thread([key] {
    thread_local EmitsWhenDestroyed object{"thread-local destructor", true};
    pthread_setspecific(key, &object);
    note("thread");
  }).join();
}

/// Values that do not compress, with errno watched throughout.
SCENARIO(keep_errno) {
  const rlimit limit{argument(1), argument(1)};
  if (limit.rlim_cur != 0) setrlimit(RLIMIT_FSIZE, &limit);
  errno = EDOM;
  if (limit.rlim_cur != 0) REQUIRE(telltale::start({.file = "t.tell"}) == 0);
  static constinit telltale::Event<std::uint64_t> noise{"test.noise", {"value"}};
  for (std::uint64_t n = 0, value = 1; n < argument(0); ++n) {
    noise(value = value * 6364136223846793005U + n);
    REQUIRE(errno == EDOM);
  }
  say("ran on");
}

SCENARIO(fill_ring_folder) {
  emit_ticks(0, 10);
  const int filler = open(text_argument(0), O_WRONLY | O_CREAT, 0600);
  for (const std::string block(4096, 'x'); write(filler, block.data(), block.size()) > 0;) {
  }
  emit_ticks(0, 99990, 10);
  std::thread([] { emit_ticks(1, 100); }).join();
}

}  // namespace
}  // namespace host

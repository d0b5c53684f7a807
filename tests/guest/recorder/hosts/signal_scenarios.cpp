// Signal handlers and longjmp.

#include <sys/mman.h>
#include <sys/time.h>

#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <cstring>

#include "guest/ring/layout.hpp"
#include "host.hpp"
#include "single_step.hpp"

namespace host {
namespace {

constexpr std::size_t barrier_size = 65536;
char* barrier_page;
sigjmp_buf escape;
std::atomic<std::uint64_t> handled;

void handle(int signal, void (*handler)(int), bool on_alternate_stack) {
  static char alternate[1 << 18];
  const stack_t stack{alternate, 0, sizeof alternate};
  if (on_alternate_stack) sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_handler = handler;
  action.sa_flags = on_alternate_stack ? SA_ONSTACK : 0;
  sigaction(signal, &action, nullptr);
}

/// Text that faults when an emit copies it, as under a collector's read barrier.
std::string_view protected_text() {
  if (barrier_page == nullptr) {
    barrier_page = static_cast<char*>(
        mmap(nullptr, barrier_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    std::strcpy(barrier_page, "guarded");  // NOLINT(*-insecureAPI.strcpy)
  }
  mprotect(barrier_page, barrier_size, PROT_NONE);
  return {barrier_page, 7};
}

SCENARIO(barrier) {
  handle(
      SIGSEGV,
      [](int) {
        tick(1, handled++);
        mprotect(barrier_page, barrier_size, PROT_READ);
      },
      argument(0) != 0);
  for (std::uint64_t n = 0; n < 1000; ++n) {
    note(protected_text());
    tick(0, n);
  }
}

[[gnu::noinline]] void emit_deeper(std::uint64_t depth, std::uint64_t n) {
  volatile char padding[2000];
  padding[0] = 0;
  if (depth == 0) tick(2, n);
  if (depth != 0) emit_deeper(depth - 1, n);
  padding[1] = padding[0];
}

SCENARIO(jump_from_barrier) {
  handle(
      SIGSEGV,
      [](int) {
        tick(1, handled++);
        siglongjmp(escape, 1);
      },
      argument(0) != 0);
  static std::uint64_t n;  // Static, so that the jump cannot set it back.
  for (; n < 1000; ++n) {
    if (sigsetjmp(escape, 1) == 0) note(protected_text());
    emit_deeper(n % 4, n);  // From where the abandoned emit cannot be told from a live one.
    tick(0, n);
  }
}

SCENARIO(timer_storm) {
  handle(
      SIGALRM,
      [](int) {
        const auto span = work.begin(0, "handler");
        telltale::label(telltale::Address{0x10}, "alarm");
        tick(1, handled++);
      },
      false);
  const itimerval often{{0, 200}, {0, 200}};
  setitimer(ITIMER_REAL, &often, nullptr);
  std::uint64_t n = 0;
  for (; handled < 200; ++n) {
    errno = EDOM;
    tick(0, n);
    REQUIRE(errno == EDOM);
    if (n % 100 == 0) telltale::label(telltale::Address{0x20}, "main");
  }
  signal(SIGALRM, SIG_IGN);
  say(std::to_string(n) + " " + std::to_string(handled));
}

#if defined(__x86_64__)
std::atomic<bool> change_was_shielded;

SCENARIO(interrupt_everywhere) {
  handle(
      SIGTRAP, [](int) { tick(1, handled++); }, false);
  tick(0, 0);
  single_step(true);
  emit_ticks(0, 299, 1);  // Enough to change chunk twice.
  single_step(false);
  say(std::to_string(handled));
}

const telltale_cursor& own_cursor() {
  return *static_cast<const telltale_cursor*>(telltale_thread_cursor());
}

void jump_after_steps(int /*signal*/, siginfo_t* /*info*/, void* interrupted) {
  auto* const context = static_cast<ucontext_t*>(interrupted);
  if (sigismember(&context->uc_sigmask, SIGALRM) == 1) {  // No real signal would come now.
    change_was_shielded = own_cursor().busy != 0;
    stop_stepping(interrupted);
  } else if (--steps_left == 0) {
    siglongjmp(escape, 1);
  }
}

/// Jumps out of an emit that changes chunk after 1 instruction, then after 2, and so on to its end.
SCENARIO(jump_from_everywhere) {
  handle_steps(jump_after_steps);
  static std::uint64_t n = 20'000;  // Static, so that the jump cannot set them back.
  static std::uint64_t jumps;
  static std::uint64_t emitted_before;
  emit_ticks(0, n);  // Every chunk gets its memory.
  const auto fill_chunk = [] {
    constexpr std::size_t tick_size = 24;
    do {
      tick(0, n++);
    } while (telltale_has_room(&own_cursor(), own_cursor().position, tick_size) != 0);
  };
  // Labels take effect from this count.
  const auto emitted = [] {
    return static_cast<const telltale::ring::Slot*>(telltale_thread_cursor())->emitted();
  };
  if (sigsetjmp(escape, 1) != 0) ++jumps;
  REQUIRE(emitted() >= emitted_before);
  int tries = 0;
  do {
    REQUIRE(++tries < 100);  // Only a chunk that was given back needs a system call.
    fill_chunk();
    telltale::flush();
    emitted_before = emitted();
    steps_left = jumps + 1;
    single_step(true);
    tick(1, jumps);
    single_step(false);
  } while (change_was_shielded.exchange(false));
  fill_chunk();
  say(std::to_string(n) + " " + std::to_string(jumps));
  await_line();
}
#endif

[[gnu::noinline]] void nest_and_jump(std::uint32_t depth) {
  const std::uint32_t id = depth;
  telltale_span span;
  const telltale_value values[] = {{TELLTALE_U32, id, 0, nullptr, 0},
                                   {TELLTALE_STRING, 0, 0, "passed by", 9}};
  REQUIRE(telltale_begin(&span, &work.definition(), values, 2) == 0);
  if (depth == 0) siglongjmp(escape, 1);
  nest_and_jump(depth - 1);
  telltale_end(&span, values, 2);
}

SCENARIO(jump_past_spans) {
  const auto outer = work.begin(100, "outer");
  static int round;
  for (; round < 50; ++round) {
    if (sigsetjmp(escape, 0) == 0) nest_and_jump(2);
    work.begin(200, "whole").end();
  }
}

}  // namespace
}  // namespace host

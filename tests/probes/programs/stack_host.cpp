// Records its stack from awkward places, each time beside the stack that glibc's unwinder finds.
#include <alloca.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "telltale/stack.h"
#include "telltale/telltale.hpp"

namespace {

constinit telltale::Event<std::string_view, telltale::Stack, telltale::Stack> seen{
    "test.seen", {"place", "captured", "expected"}};
const char* volatile place = "";
volatile int effect = 0;

[[gnu::noinline]] int record_stack() {
  std::array<void*, TELLTALE_MAX_NATIVE_FRAMES + 1> addresses{};
  const int count = backtrace(addresses.data(), addresses.size());
  std::array<std::uint64_t, TELLTALE_MAX_NATIVE_FRAMES> callers{};
  for (int i = 1; i < count; ++i) callers[i - 1] = reinterpret_cast<std::uint64_t>(addresses[i]);
  seen(place, telltale::capture_stack(1),
       telltale::stack(std::span(callers).first(count - 1), true));
  return effect;
}

[[gnu::always_inline]] inline int inlined_caller() { return record_stack() * effect; }

template <class Unused>
[[gnu::noinline]] int outer_function(Unused /*unused*/) {
  return inlined_caller() + effect;
}

[[gnu::noinline]] int recurse(int depth) {
  auto* scratch = static_cast<volatile char*>(alloca(depth * 100 + 1));
  *scratch = 0;
  return (depth == 0 ? record_stack() : recurse(depth - 1)) + *scratch;
}

void run_in_fiber() {
  constexpr std::size_t size = 64 << 10;
  void* memory = mmap(nullptr, size + 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(memory, size, PROT_READ | PROT_WRITE);
  ucontext_t caller;
  ucontext_t fiber;
  getcontext(&fiber);
  fiber.uc_stack = {memory, 0, size};
  fiber.uc_link = &caller;
  makecontext(
      &fiber, [] { effect = recurse(2); }, 0);
  swapcontext(&caller, &fiber);
}

#ifdef __x86_64__
/// Its unwind table claims a frame that reaches far past the top of the stack.
[[gnu::naked, gnu::noinline]] void lie_about_frame(void (* /*callee*/)()) {
  asm("sub $8, %rsp; .cfi_adjust_cfa_offset 4000000; call *%rdi; add $8, %rsp; ret");
}
#endif

}  // namespace

int main(int count, char** arguments) {
  place = "inlined";
  effect = outer_function(effect);
  place = "alloca";
  effect = recurse(9);
  place = "deep";
  effect = recurse(200);

  place = "libc";
  std::array<int, 2> numbers{};
  std::qsort(numbers.data(), 2, sizeof(int),
             [](const void*, const void*) { return record_stack(); });

  place = "thread";
  pthread_t thread{};
  pthread_create(
      &thread, nullptr, [](void* result) { return effect = recurse(1), result; }, nullptr);
  pthread_join(thread, nullptr);

  place = "plugin";
  void* plugin = count > 1 ? dlopen(arguments[1], RTLD_NOW) : nullptr;
  if (plugin == nullptr) return 1;
  reinterpret_cast<int (*)(int (*)())>(dlsym(plugin, "plugin_calls_back"))(record_stack);
  dlclose(plugin);

  place = "cut short: fiber";
  run_in_fiber();
  place = "cut short: signal";
  std::signal(SIGUSR1, [](int) { effect = recurse(1); });
  std::raise(SIGUSR1);
#ifdef __x86_64__
  lie_about_frame([] {
    const telltale::Stack stack = telltale::capture_stack();
    seen("wrong table", stack, stack);
  });
#endif
}

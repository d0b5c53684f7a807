// The heap and gc domains for a program that uses malloc. It stands in front of whichever allocator
// comes next, so it must work from the process's first call to its last: before any constructor,
// after every destructor, and with standard error closed.
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "probe.hpp"
#include "telltale/gc.h"
#include "telltale/heap.h"
#include "telltale/stack.h"

namespace telltale::probe {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;  // Nothing here publishes other memory.
constexpr std::int64_t size_report_interval = 10'000'000;
constexpr std::int64_t checkpoint_interval = 500'000;

struct Allocator {
  void* (*malloc)(size_t) = nullptr;
  void* (*calloc)(size_t, size_t) = nullptr;
  void* (*realloc)(void*, size_t) = nullptr;
  void (*free)(void*) = nullptr;
  int (*posix_memalign)(void**, size_t, size_t) = nullptr;
  void* (*aligned_alloc)(size_t, size_t) = nullptr;
  void* (*memalign)(size_t, size_t) = nullptr;
  void* (*valloc)(size_t) = nullptr;
  void* (*pvalloc)(size_t) = nullptr;
  size_t (*usable_size)(void*) = nullptr;  ///< Null if this allocator has none of its own.
};

/// Serves the dynamic linker while it looks for the real allocator. Nothing here is ever reused.
class FirstBlocks {
 public:
  void* take(size_t size) {
    if (size > bytes_.size() - used_) return nullptr;
    void* block = &bytes_[used_];
    used_ += (size + 15) / 16 * 16;
    return block;
  }
  /// The bytes from `block` to the end; 0 if it is not from here.
  [[nodiscard]] size_t room_from(const void* block) const {
    const auto offset =
        reinterpret_cast<std::uintptr_t>(block) - reinterpret_cast<std::uintptr_t>(&bytes_);
    return offset < bytes_.size() ? bytes_.size() - offset : 0;
  }

 private:
  alignas(16) std::array<char, 4096> bytes_{};
  size_t used_ = 0;
};

/// Threads share out these counters so that they seldom meet on a cache line.
struct alignas(64) Tally {
  std::atomic<std::uint64_t> allocated;  ///< As asked for.
  std::atomic<std::uint64_t> live;       ///< As usable. Only the sum over all tallies has meaning.
};

struct Usage {
  std::int64_t time = 0;
  std::int64_t cpu = 0;
  long waits = 0;
  long preemptions = 0;
};

struct ThreadState {
  Tally* tally = nullptr;
  std::uint64_t random = 0;
  std::uint64_t slow_ticks = 0;
  std::uint64_t next_checkpoint = 0;  ///< In ticks.
  Usage checkpoint;                   ///< Taken shortly before any call began.
  bool in_allocator = false;          ///< One allocation function may be built on another.
};

// Set at the first call, which precedes any second thread because creating one allocates.
constinit Allocator next;
constinit bool started = false;
constinit FirstBlocks first_blocks;
constinit TickClock tick_clock;
constinit StackSampler sampler;
constinit std::int64_t slow_call = 0;

constinit std::array<Tally, 64> tallies{};
constinit std::atomic<unsigned> threads_seen{0};
constinit std::atomic<std::int64_t> next_size_report{0};
TELLTALE_PROBE_THREAD_LOCAL ThreadState this_thread;

template <class Function>
void find_next(Function& function, const char* name) {
  function = reinterpret_cast<Function>(dlsym(RTLD_NEXT, name));
}

const void* library_of(const void* function) {
  Dl_info information{};
  return dladdr(function, &information) != 0 ? information.dli_fbase : nullptr;
}

void find_allocator() {
  Allocator found;
  find_next(found.malloc, "malloc");
  find_next(found.calloc, "calloc");
  find_next(found.realloc, "realloc");
  find_next(found.free, "free");
  find_next(found.posix_memalign, "posix_memalign");
  find_next(found.aligned_alloc, "aligned_alloc");
  find_next(found.memalign, "memalign");
  find_next(found.valloc, "valloc");
  find_next(found.pvalloc, "pvalloc");
  find_next(found.usable_size, "malloc_usable_size");
  if (library_of(reinterpret_cast<void*>(found.usable_size)) !=
      library_of(reinterpret_cast<void*>(found.malloc))) {
    found.usable_size = nullptr;
  }
  next = found;
}

[[gnu::cold, gnu::noinline]] void start_thread() {
  const int saved_errno = errno;
  if (!started) {
    started = true;
    this_thread.in_allocator = true;
    find_allocator();
    tick_clock.start();
    sampler.configure();
    slow_call = setting("TELLTALE_SLOW_CALL", 100'000);
    announce("malloc");
    this_thread.in_allocator = false;
  }
  this_thread.tally = &tallies[threads_seen.fetch_add(1, relaxed) % tallies.size()];
  this_thread.random = TickClock::ticks();
  errno = saved_errno;
}

/// False for a call that the allocator or this probe has caused.
[[gnu::always_inline]] inline bool is_programs_call() {
  if (this_thread.in_allocator) [[unlikely]]
    return false;
  if (this_thread.tally == nullptr) [[unlikely]]
    start_thread();
  return true;
}

void report_sizes() {
  std::uint64_t allocated = 0;
  std::uint64_t live = 0;
  for (const Tally& tally : tallies) {
    allocated += tally.allocated.load(relaxed);
    live += tally.live.load(relaxed);
  }
  // The tallies are not read at one instant, so a free may be seen without its allocation.
  const auto used = std::max<std::int64_t>(0, static_cast<std::int64_t>(live));
  if (next.usable_size != nullptr) telltale_gc_heap(0, static_cast<std::uint64_t>(used), 0, 0);
  telltale_gc_allocated(allocated);
  report_resident();
}

void report_sizes_if_due(const TickClock::Reading& now) {
  std::int64_t due = next_size_report.load(relaxed);
  if (now.time >= due &&
      next_size_report.compare_exchange_strong(due, now.time + size_report_interval, relaxed)) {
    report_sizes();
  }
}

Usage read_usage() {
  const int saved_errno = errno;
  rusage counts{};
  timespec cpu{};
  getrusage(RUSAGE_THREAD, &counts);
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
  errno = saved_errno;
  return {telltale_now(), cpu.tv_sec * 1'000'000'000 + cpu.tv_nsec, counts.ru_nvcsw,
          counts.ru_nivcsw};
}

[[gnu::cold, gnu::noinline]] void take_checkpoint() {
  const TickClock::Reading now = tick_clock.read();
  report_sizes_if_due(now);
  this_thread.checkpoint = read_usage();
  if (!now.settled) return;
  this_thread.slow_ticks = now.ticks_in(slow_call) / 8 * 7;
  this_thread.next_checkpoint = now.ticks + now.ticks_in(checkpoint_interval);
}

/// On a busy machine most long calls are long because the thread lost its processor, which is not
/// the allocator's doing. Such a call counts only if it surely also ran, or waited, for itself.
bool was_only_preempted(std::int64_t start) {
  const Usage& before = this_thread.checkpoint;
  const Usage after = read_usage();
  const std::int64_t own_cpu_at_least = (after.cpu - before.cpu) - (start - before.time);
  return after.preemptions != before.preemptions && after.waits == before.waits &&
         own_cpu_at_least < slow_call;
}

[[gnu::cold, gnu::noinline]] void examine_call(const char* function, std::uint64_t began,
                                               std::uint64_t ended) {
  const TickClock::Reading now = tick_clock.read();
  const std::int64_t start = now.time_at(began);
  const std::int64_t duration = now.time_at(ended) - start;
  if (duration < slow_call || was_only_preempted(start)) return;
  telltale_gc_pause_at(start, duration, TELLTALE_GC_THREAD, telltale_symbol(function), false);
  report_sizes_if_due(now);
}

/// Times the call into the real allocator, which lasts as long as this.
class TimedCall {
 public:
  [[gnu::always_inline]] explicit TimedCall(const char* function)
      : function_(function), began_(TickClock::ticks()) {
    if (began_ >= this_thread.next_checkpoint) [[unlikely]] {
      take_checkpoint();
      began_ = TickClock::ticks();
    }
    this_thread.in_allocator = true;
  }
  TimedCall(const TimedCall&) = delete;
  TimedCall& operator=(const TimedCall&) = delete;
  [[gnu::always_inline]] ~TimedCall() {
    const std::uint64_t ended = TickClock::ticks();
    this_thread.in_allocator = false;
    if (ended - began_ >= this_thread.slow_ticks) [[unlikely]]
      examine_call(function_, began_, ended);
  }

 private:
  const char* function_;
  std::uint64_t began_;
};

size_t usable_size(void* block) {
  return next.usable_size != nullptr ? next.usable_size(block) : 0;
}

/// A processor reads the counter early if it can. Without this, an event could be stamped before
/// the one by which another thread allocated, or freed, the same block.
[[gnu::always_inline]] inline void order_after_other_threads() {
  if (__libc_single_threaded == 0) telltale_await_loads();
}

// These are always inlined, so that one frame lies between the stack's capture and the program.

[[gnu::always_inline]] inline void note_allocation(void* block, size_t size) {
  this_thread.tally->allocated.fetch_add(size, relaxed);
  this_thread.tally->live.fetch_add(usable_size(block), relaxed);
  const bool sampled = sampler.wants(this_thread.random, size) && telltale_heap_alloc_enabled();
  order_after_other_threads();
  telltale_heap_alloc(block, size, 0, 0, sampled ? telltale_capture_stack(1) : 0);
}

/// Before the real call: after it, another thread could record the address as its own first.
[[gnu::always_inline]] inline void note_free(void* block) {
  this_thread.tally->live.fetch_sub(usable_size(block), relaxed);
  order_after_other_threads();
  telltale_heap_free(block);
}

template <class Call>
[[gnu::always_inline]] inline void* allocate(const char* function, size_t size, Call call) {
  if (!is_programs_call()) return next.malloc != nullptr ? call() : first_blocks.take(size);
  void* block = (TimedCall(function), call());
  if (block != nullptr) note_allocation(block, size);
  return block;
}

[[gnu::always_inline]] inline void* reallocate(void* old, size_t size) {
  const size_t room = first_blocks.room_from(old);
  if (old == nullptr || room != 0) {
    void* block = allocate("realloc", size, [=] { return next.realloc(nullptr, size); });
    if (block != nullptr && room != 0) std::memmove(block, old, std::min(size, room));
    return block;
  }
  if (!is_programs_call()) return next.realloc(old, size);
  note_free(old);
  void* block = (TimedCall("realloc"), next.realloc(old, size));
  if (block != nullptr) {
    note_allocation(block, size);
  } else if (size != 0) {
    note_allocation(old, usable_size(old));  // It failed, and the old block lives on.
  }
  return block;
}

void release(void* block) {
  if (block == nullptr || first_blocks.room_from(block) != 0) return;
  if (!is_programs_call()) return next.free != nullptr ? next.free(block) : void();
  note_free(block);
  const TimedCall timed("free");
  next.free(block);
}

[[gnu::constructor]] void watch_forks() {
  pthread_atfork(nullptr, nullptr, [] {
    for (Tally& tally : tallies) tally.allocated.store(0, relaxed);
    this_thread.next_checkpoint = 0;
  });
}

[[gnu::destructor]] void report_at_exit() {
  if (started) report_sizes();
}

}  // namespace

TELLTALE_PROBE_EXPORT void* malloc(size_t size) noexcept {
  return allocate("malloc", size, [=] { return next.malloc(size); });
}

TELLTALE_PROBE_EXPORT void* calloc(size_t count, size_t size) noexcept {
  return allocate("calloc", count * size, [=] { return next.calloc(count, size); });
}

TELLTALE_PROBE_EXPORT void* realloc(void* block, size_t size) noexcept {
  return reallocate(block, size);
}

TELLTALE_PROBE_EXPORT void* reallocarray(void* block, size_t count, size_t size) noexcept {
  size_t bytes = 0;
  if (!__builtin_mul_overflow(count, size, &bytes)) return reallocate(block, bytes);
  errno = ENOMEM;
  return nullptr;
}

TELLTALE_PROBE_EXPORT int posix_memalign(void** result, size_t alignment, size_t size) noexcept {
  int error = ENOMEM;
  allocate("posix_memalign", size, [&] {
    error = next.posix_memalign(result, alignment, size);
    return error == 0 ? *result : nullptr;
  });
  return error;
}

TELLTALE_PROBE_EXPORT void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return allocate("aligned_alloc", size, [=] { return next.aligned_alloc(alignment, size); });
}

TELLTALE_PROBE_EXPORT void* memalign(size_t alignment, size_t size) noexcept {
  return allocate("memalign", size, [=] { return next.memalign(alignment, size); });
}

TELLTALE_PROBE_EXPORT void* valloc(size_t size) noexcept {
  return allocate("valloc", size, [=] { return next.valloc(size); });
}

TELLTALE_PROBE_EXPORT void* pvalloc(size_t size) noexcept {
  return allocate("pvalloc", size, [=] { return next.pvalloc(size); });
}

TELLTALE_PROBE_EXPORT void free(void* block) noexcept { release(block); }

TELLTALE_PROBE_EXPORT void free_sized(void* block, size_t /*size*/) noexcept { release(block); }

TELLTALE_PROBE_EXPORT void free_aligned_sized(void* block, size_t /*alignment*/,
                                              size_t /*size*/) noexcept {
  release(block);
}

}  // namespace telltale::probe

#include "malloc/upkeep.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "ledger.hpp"
#include "malloc/next.hpp"
#include "telltale/gc.h"
#include "telltale/stack.h"

namespace telltale::probe {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;  // Nothing here publishes other memory.
constexpr std::int64_t size_report_interval = 10'000'000;
constexpr std::int64_t checkpoint_interval = 500'000;
constexpr std::size_t own_tallies = 192;
constexpr std::size_t shared_tallies = 64;

constinit bool started = false;
constinit TickClock tick_clock;
constinit std::int64_t slow_call = 0;
constinit std::array<Tally, own_tallies + shared_tallies> tallies{};
constinit std::atomic<std::size_t> threads_seen{0};
constinit std::atomic<std::int64_t> next_size_report{0};

TELLTALE_NEXT(c_family, malloc_usable_size, std::size_t(void*))

void start_probe() {
  const OwnWork own_work;
  started = true;
  find_families();
  if (c_family.code.holds(reinterpret_cast<void*>(next_malloc_usable_size()))) {
    malloc_block_size = next_malloc_usable_size();
  }
  tick_clock.start();
  sampler.configure();
  ledger.configure(sampler.interval());
  slow_call = setting("TELLTALE_SLOW_CALL", 100'000);
}

void report_sizes() {
  std::uint64_t allocated = 0;
  std::uint64_t live = 0;
  for (std::size_t i = 0; i < std::min(tallies.size(), threads_seen.load(relaxed)); ++i) {
    allocated += tallies[i].allocated.load(relaxed);
    live += tallies[i].live.load(relaxed);
  }
  // The tallies are not read at one instant, so a free may be seen without its allocation.
  const std::uint64_t used = std::max<std::int64_t>(0, static_cast<std::int64_t>(live));
  telltale_gc_allocated(allocated);
  const std::uint64_t resident = report_resident();
  if (malloc_block_size == nullptr) return;
  telltale_gc_heap(0, used, 0, 0);
  ledger.note_sizes(used, resident);
}

void report_sizes_if_due(const TickClock::Reading& now) {
  std::int64_t due = next_size_report.load(relaxed);
  if (now.time >= due &&
      next_size_report.compare_exchange_strong(due, now.time + size_report_interval, relaxed)) {
    report_sizes();
  }
}

/// On a busy machine most long calls are long because the thread lost its processor, which is not
/// the allocator's doing. Such a call counts only if it surely also ran, or waited, for itself.
bool was_only_preempted(std::int64_t start) {
  const ThreadUsage& before = this_thread.checkpoint;
  const ThreadUsage after = ThreadUsage::read();
  const std::int64_t own_cpu_at_least = (after.cpu - before.cpu) - (start - before.time);
  return after.preemptions != before.preemptions && after.waits == before.waits &&
         own_cpu_at_least < slow_call;
}

/// An allocator that is linked into the program comes before the probe.
bool malloc_comes_here() {
  void* volatile block = std::malloc(1);
  const bool seen = this_thread.last_block == block;
  std::free(block);
  return seen;
}

[[gnu::constructor]] void start_with_process() {
  if (!started) start_thread();
  const OwnWork own_work;
  if (malloc_comes_here()) {
    announce("malloc");
  } else {
    telltale_set_property(
        "coverage.unseen.heap.alloc",
        "The program has a malloc of its own, which the probe cannot stand in front of"
        "\nadvice=Link the allocator as a shared library");
  }
  pthread_atfork(nullptr, nullptr, [] {
    for (Tally& tally : tallies) tally.allocated.store(0, relaxed);
    this_thread.next_checkpoint = 0;
    ledger.forget_rounds();
  });
}

[[gnu::destructor]] void report_at_exit() { report_sizes(); }

}  // namespace

void start_thread() {
  const int saved_errno = errno;
  if (!started) start_probe();
  const std::size_t number = threads_seen.fetch_add(1, relaxed);
  this_thread.shares_tally = number >= own_tallies;
  this_thread.tally =
      &tallies[this_thread.shares_tally ? own_tallies + number % shared_tallies : number];
  this_thread.random = TickClock::ticks();
  errno = saved_errno;
}

void take_checkpoint() {
  const TickClock::Reading now = tick_clock.read();
  report_sizes_if_due(now);
  this_thread.checkpoint = ThreadUsage::read();
  if (!now.settled) return;
  this_thread.slow_ticks = now.ticks_in(slow_call) / 8 * 7;
  this_thread.next_checkpoint = now.ticks + now.ticks_in(checkpoint_interval);
}

void examine_call(const char* function, std::uint64_t began, std::uint64_t ended) {
  const TickClock::Reading now = tick_clock.read();
  const std::int64_t start = now.time_at(began);
  const std::int64_t duration = now.time_at(ended) - start;
  if (duration < slow_call || was_only_preempted(start)) return;
  // Before the pause, which may trigger a snapshot.
  if (telltale_gc_caller_enabled()) {
    telltale_gc_caller_at(start + duration / 2, telltale_capture_stack(1));
  }
  telltale_gc_pause_at(start, duration, TELLTALE_GC_THREAD, telltale_symbol(function), false);
  report_sizes_if_due(now);
}

}  // namespace telltale::probe

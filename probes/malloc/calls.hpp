// The path of an ordinary allocation or free. All is inlined, so that one frame lies between a
// stack's capture and the program.
//
// A call reads the counter twice, to time the allocator, and its events take those readings: a free
// the first, since another thread may have the address by the second, and an allocation the second.
// That is also what lets a realloc record its free only once it has succeeded.
//
// Include this before any of Telltale's headers, and record no other event in the same file.
#pragma once

#include <sys/single_threaded.h>

#include <cstddef>
#include <cstdint>
#include <utility>

namespace telltale::probe {
/// For the next event. The inline emit clears it; the library's reads the counter itself.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local std::uint64_t event_ticks = 0;
}  // namespace telltale::probe
#define TELLTALE_TICKS() std::exchange(telltale::probe::event_ticks, 0)

#include "ledger.hpp"
#include "malloc/next.hpp"
#include "malloc/upkeep.hpp"
#include "telltale/heap.h"
#include "telltale/stack.h"

namespace telltale::probe {

inline std::size_t measure_malloc(void* block) {
  return malloc_block_size != nullptr ? malloc_block_size(block) : 0;
}

/// Too much for any allocator if it overflows.
inline std::size_t product(std::size_t count, std::size_t size) {
  std::size_t bytes = 0;
  return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

/// A processor reads the counter early if it can. Without the wait, an event could be stamped
/// before the one by which another thread allocated, or freed, the same block.
[[gnu::always_inline]] inline std::uint64_t ordered_ticks() {
  if (__libc_single_threaded == 0) telltale_await_loads();
  return TickClock::ticks();
}

[[gnu::always_inline]] inline std::uint64_t begin_call(std::uint64_t ticks) {
  if (ticks < this_thread.next_checkpoint) [[likely]]
    return ticks;
  take_checkpoint();
  return TickClock::ticks();
}

[[gnu::always_inline]] inline void end_call(const char* function, std::uint64_t began,
                                            std::uint64_t ended) {
  if (ended - began >= this_thread.slow_ticks) [[unlikely]]
    examine_call(function, began, ended);
}

template <class Call>
[[gnu::always_inline]] inline auto in_allocator(Call call) {
  this_thread.in_allocator = true;
  const auto result = call();
  this_thread.in_allocator = false;
  return result;
}

/// tcmalloc allocates when it is first asked.
[[gnu::always_inline]] inline std::size_t size_by(Measure measure, void* block) {
  return in_allocator([=] { return measure(block); });
}

[[gnu::always_inline]] inline void add_to(std::atomic<std::uint64_t>& total, std::uint64_t more) {
  if (this_thread.shares_tally) [[unlikely]] {
    total.fetch_add(more, std::memory_order_relaxed);
  } else {
    total.store(total.load(std::memory_order_relaxed) + more, std::memory_order_relaxed);
  }
}

[[gnu::always_inline]] inline void note_allocation(void* block, std::size_t size,
                                                   std::size_t usable, std::uint64_t ticks) {
  add_to(this_thread.tally->allocated, size);
  add_to(this_thread.tally->live, usable);
  this_thread.last_block = block;
  std::uint32_t stack = 0;
  if (sampler.wants(this_thread.random, size) && telltale_heap_alloc_enabled()) [[unlikely]] {
    stack = telltale_capture_stack(1);
    ledger.add(block, size, stack, this_thread.random);
  }
  event_ticks = ticks;
  telltale_heap_alloc(block, size, 0, 0, stack);
}

[[gnu::always_inline]] inline void note_free(void* block, std::size_t usable, std::uint64_t ticks) {
  add_to(this_thread.tally->live, 0 - usable);
  ledger.remove(block);
  event_ticks = ticks;
  telltale_heap_free(block);
}

/// `size_of` gives the size that was asked for, which may depend on what the block now holds.
template <class Size, class Call>
[[gnu::always_inline]] inline void* allocate_measured(const char* function, Measure measure,
                                                      Size size_of, Call call) {
  if (!is_programs_call()) return this_thread.last_block = call();
  const std::uint64_t began = begin_call(TickClock::ticks());
  void* const block = in_allocator(call);
  const std::uint64_t ended = ordered_ticks();
  if (block != nullptr) note_allocation(block, size_of(block), size_by(measure, block), ended);
  end_call(function, began, ended);
  return block;
}

template <class Call>
[[gnu::always_inline]] inline void* allocate(const char* function, Measure measure,
                                             std::size_t size, Call call) {
  return allocate_measured(
      function, measure, [=](void*) { return size; }, call);
}

/// `always_frees` says that `old` is gone even if the call gives null.
template <class Call>
[[gnu::always_inline]] inline void* reallocate(const char* function, Measure measure, void* old,
                                               std::size_t size, bool always_frees, Call call) {
  if (!is_programs_call()) return call();
  const std::size_t old_size = old != nullptr ? size_by(measure, old) : 0;
  const std::uint64_t began = begin_call(ordered_ticks());
  void* const block = in_allocator(call);
  const std::uint64_t ended = ordered_ticks();
  if (old != nullptr && (block != nullptr || always_frees)) note_free(old, old_size, began);
  if (block != nullptr) {
    // If the library recorded the free, it gave it a later time than `ended`.
    note_allocation(block, size, size_by(measure, block),
                    event_ticks == 0 ? ended : TickClock::ticks());
  }
  end_call(function, began, ended);
  return block;
}

template <class Call>
[[gnu::always_inline]] inline void release(const char* function, Measure measure, void* block,
                                           Call call) {
  if (block == nullptr || !is_programs_call()) return call();
  const std::size_t size = size_by(measure, block);
  std::uint64_t began = begin_call(ordered_ticks());
  note_free(block, size, began);
  // The library may have been slow, and that is not the allocator's time.
  if (event_ticks != 0) began = TickClock::ticks();
  in_allocator([&] { return call(), 0; });
  end_call(function, began, TickClock::ticks());
}

/// For `new` and its kin. Only once `attempt` has failed is the real function called, and as the
/// program's own code: it runs the program's handler, which frees memory, and it may throw.
template <class Attempt, class Real>
[[gnu::always_inline]] inline void* allocate_or_handle(const char* function, Measure measure,
                                                       std::size_t size, Attempt attempt,
                                                       Real real) {
  if (this_thread.in_allocator) return real();
  if (void* block = allocate(function, measure, size, attempt)) [[likely]]
    return block;
  this_thread.last_block = nullptr;
  void* const block = real();
  // It may have gone through one of the probe's other functions.
  if (block != nullptr && block != this_thread.last_block) {
    note_allocation(block, size, size_by(measure, block), ordered_ticks());
  }
  return block;
}

}  // namespace telltale::probe

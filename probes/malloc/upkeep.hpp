// The malloc probe's state, and all that it does off the path of an ordinary call.
//
// The probe stands in front of whichever allocator comes next, so it must work from the process's
// first call to its last: before any constructor, after every destructor, and with standard error
// closed. It starts at the first call, which precedes any second thread because creating one
// allocates.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "probe.hpp"
#include "thread_usage.hpp"

namespace telltale::probe {

/// Only the sums over all tallies have meaning. Relaxed: they publish no other memory.
struct alignas(64) Tally {
  std::atomic<std::uint64_t> allocated;  ///< As asked for.
  std::atomic<std::uint64_t> live;       ///< As usable.
};

struct ThreadState {
  Tally* tally = nullptr;     ///< Null until the thread's first call.
  bool shares_tally = false;  ///< The first threads have one each, and need no locked instruction.
  bool in_allocator = false;  ///< Calls are now the allocator's or the probe's, not the program's.
  std::uint64_t random = 0;
  std::uint64_t slow_ticks = 0;
  std::uint64_t next_checkpoint = 0;  ///< In ticks.
  void* last_block = nullptr;         ///< The latest allocation that came through the probe.
  ThreadUsage checkpoint;             ///< Taken shortly before any call began.
};

TELLTALE_PROBE_THREAD_LOCAL inline ThreadState this_thread;
inline constinit StackSampler sampler;

/// Gives a block's usable size.
using Measure = std::size_t (*)(void*);
/// For blocks from malloc; null if that allocator cannot say.
inline constinit Measure malloc_block_size = nullptr;

/// While this lasts, what the thread allocates or maps is not the program's.
class OwnWork {
 public:
  OwnWork() : before_(std::exchange(this_thread.in_allocator, true)) {}
  OwnWork(const OwnWork&) = delete;
  OwnWork& operator=(const OwnWork&) = delete;
  ~OwnWork() { this_thread.in_allocator = before_; }

 private:
  bool before_;
};

[[gnu::cold]] void start_thread();
[[gnu::cold]] void take_checkpoint();
/// Records a pause if the call, timed in ticks, was slow through the allocator's own doing.
void examine_call(const char* function, std::uint64_t began, std::uint64_t ended);

[[gnu::always_inline]] inline bool is_programs_call() {
  if (this_thread.in_allocator) [[unlikely]]
    return false;
  if (this_thread.tally == nullptr) [[unlikely]]
    start_thread();
  return true;
}

}  // namespace telltale::probe

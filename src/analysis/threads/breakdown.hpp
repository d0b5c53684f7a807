// Where the time of some periods went: those of a set of spans, of stalls, or of a thread's life.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "analysis/threads/places.hpp"
#include "analysis/threads/timelines.hpp"

namespace telltale::analysis::threads {

/// The causes that a finding can give.
enum class Cause : std::uint8_t {
  cpu,
  lock,
  io,
  sleep,
  run_queue,
  throttled,
  page_faults,
  stopped,
  pause,
  unknown,
};
constexpr std::size_t cause_count = static_cast<std::size_t>(Cause::unknown) + 1;

std::string_view name_of(Cause cause);
Cause cause_of(State state);

struct Stretch {
  ThreadId thread = 0;
  Period period;
};

/// `paused`, `suspended`, `blurred` and `states` add up to `total`, but for rounding.
struct Breakdown {
  /// Lists of stretches keep no more than this. They serve as a sample.
  static constexpr std::size_t most_stretches = 256;

  std::uint64_t count = 0;  ///< Of periods.
  Time total = 0;

  Time paused = 0;     ///< By a memory manager, while the pausing thread was able to run.
  Time suspended = 0;  ///< Of a fiber: on no thread.
  Time blurred = 0;    ///< Between two of the watcher's looks, and not to be placed.
  Times states;

  /// Estimated parts of the running time.
  Time faulting = 0;
  Time copying = 0;    ///< Reading and writing, in the kernel.
  Time in_kernel = 0;  ///< For any other reason.
  double faults = 0;
  double read = 0;
  double written = 0;

  std::map<WaitId, Time> waits;
  std::map<std::string_view, Time> pauses;  ///< By cause.
  StackWeights samples;                     ///< In nanoseconds.
  StackWeights fault_samples;
  std::map<WaitId, std::vector<Stretch>> holders;  ///< Who had the lock, and when.
  std::vector<Stretch> starved;                    ///< Who waited for a processor, and when.
  std::vector<Stretch> carriers;  ///< The threads that took up suspended fibers, until they did.

  void add(const Breakdown& other);
  /// For a sum of many periods. Samples have exact times, so if there are enough of them, they say
  /// how much of the blurred time was running.
  void sharpen();
  /// Over all causes, these add up to `total`.
  [[nodiscard]] Time time_of(Cause cause) const;
  /// Of one period.
  [[nodiscard]] double mean(Time time) const {
    return count == 0 ? 0 : static_cast<double>(time) / static_cast<double>(count);
  }
  [[nodiscard]] double share(Time time) const {
    return total == 0 ? 0 : static_cast<double>(time) / static_cast<double>(total);
  }
};

void add_stretch(std::vector<Stretch>& stretches, const Stretch& stretch);

}  // namespace telltale::analysis::threads

// What the watcher saw of each thread, arranged for asking how it spent any period.
//
//   const model::Threads threads(reader);
//   const Timelines timelines(reader, threads);
//   const Times times = timelines.divide(threads.of(stream), period);
//   if (times.without_processor() > period.length() / 2) ...
#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/periods.hpp"
#include "model/threads.hpp"

namespace telltale::analysis::threads {

using model::ThreadId;

/// From `blocked` on, these are the waits of os.h.
enum class State : std::uint8_t {
  running,
  run_queue,
  throttled,
  blocked,  ///< On nobody knows what.
  lock,
  condition,
  io,
  poll,
  sleep,
  page_fault,
  stopped,
  child,
  signal,
  kernel,
};
constexpr std::size_t state_count = static_cast<std::size_t>(State::kernel) + 1;

/// As JSON spells it.
std::string_view name_of(State state);

/// Times are brought within this of 0, so that no difference overflows. It is 73 years.
constexpr Time farthest_time = Time{1} << 61;

/// Empty, at the later start, if they do not meet.
constexpr Period overlap(Period a, Period b) {
  const Time from = std::max(a.from, b.from);
  return {from, std::max(from, std::min(a.to, b.to))};
}

/// A sum over many threads, which stops at `farthest_time`. Neither may be negative.
constexpr void accumulate(Time& sum, Time more) {
  sum = std::min(farthest_time, sum + std::min(more, farthest_time));
}

/// What a thread was blocked on. Ids are those of `process`, and 0 if unknown.
struct Wait {
  trace::ProcessId process = 0;
  State state = State::blocked;
  std::uint32_t stack = 0;
  std::uint32_t call = 0;    ///< A symbol.
  std::uint32_t file = 0;    ///< A symbol.
  std::uint32_t holder = 0;  ///< The kernel's id of the thread that had the lock.

  auto operator<=>(const Wait&) const = default;
};
using WaitId = std::uint32_t;

/// One os.state. The order of its parts is not known, and they never exceed its length.
struct Slice {
  Period period;
  Time running = 0;
  Time run_queue = 0;
  Time throttled = 0;
  WaitId wait = 0;
  std::uint32_t switches = 0;

  [[nodiscard]] Time blocked() const { return period.length() - running - run_queue - throttled; }
  /// How much of one of its parts lies in `inside`, a part of its period, if it is spread evenly.
  [[nodiscard]] Time likely(Time part, Period inside) const;
  /// And how much must lie there, however it is spread.
  [[nodiscard]] Time certain(Time part, Period inside) const {
    return std::max<Time>(0, part - (period.length() - inside.length()));
  }
};

/// One os.usage.
struct Usage {
  Period period;
  Time kernel = 0;
  std::uint64_t read = 0;
  std::uint64_t written = 0;
  std::uint32_t minor_faults = 0;
  std::uint32_t major_faults = 0;
};

/// One os.sample, whose weight is a time, or one os.fault, whose weight is a count.
struct Sample {
  Time time = 0;
  std::uint32_t stack = 0;
  std::uint32_t weight = 0;
};

/// Each list is in order of time. No two slices overlap, nor any two usages.
struct Timeline {
  std::vector<Slice> slices;
  std::vector<Usage> usages;
  std::vector<Sample> samples;
  std::vector<Sample> faults;
};

/// Those of a timeline's slices or usages that overlap a period.
template <class Item>
std::span<const Item> during(const std::vector<Item>& items, Period period) {
  const auto first = std::partition_point(
      items.begin(), items.end(), [&](const Item& item) { return item.period.to <= period.from; });
  return {first, std::partition_point(first, items.end(), [&](const Item& item) {
            return item.period.from < period.to;
          })};
}
std::span<const Sample> during(const std::vector<Sample>& samples, Period period);

/// With `unwatched`, the states add up to the period, but for rounding.
struct Times {
  std::array<Time, state_count> by_state = {};
  Time unwatched = 0;

  Time& operator[](State state) { return by_state[static_cast<std::size_t>(state)]; }
  Time operator[](State state) const { return by_state[static_cast<std::size_t>(state)]; }
  [[nodiscard]] Time watched() const;
  /// In any wait, stops included.
  [[nodiscard]] Time blocked() const;
  /// Ready to run, or stopped from outside: no fault of the code that it was in.
  [[nodiscard]] Time without_processor() const {
    return (*this)[State::run_queue] + (*this)[State::throttled] + (*this)[State::stopped];
  }
};

/// Holds 48 bytes for each os.state and os.usage that overlaps the window, and 16 for each sample.
class Timelines {
 public:
  Timelines(const trace::Reader& reader, const model::Threads& threads, Period window = all_time);

  /// Whether any thread was watched.
  [[nodiscard]] bool any() const { return !waits_.empty(); }
  /// Empty for a fiber, and for a thread that was not watched.
  [[nodiscard]] const Timeline& of(ThreadId thread) const { return timelines_[thread]; }
  [[nodiscard]] const Wait& wait(WaitId id) const { return waits_[id]; }
  [[nodiscard]] const Wait& wait(const Slice& slice) const { return waits_[slice.wait]; }

  /// A slice that is only partly inside counts in proportion. `period` must have a length.
  [[nodiscard]] Times divide(ThreadId thread, Period period) const;

 private:
  void read_slices(const trace::Reader& reader, const model::Threads& threads, Period window);

  std::vector<Timeline> timelines_;
  std::vector<Wait> waits_;
};

/// An event's period, within `farthest_time`.
Period bounded_period(const trace::Event& event);

}  // namespace telltale::analysis::threads

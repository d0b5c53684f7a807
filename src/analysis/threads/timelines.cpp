#include "analysis/threads/timelines.hpp"

#include <limits>
#include <map>
#include <numeric>

#include "domains/os.hpp"
#include "domains/reader.hpp"

namespace telltale::analysis::threads {
namespace {

State state_of_wait(std::int64_t wait) {
  static_assert(static_cast<int>(State::kernel) - static_cast<int>(State::blocked) ==
                TELLTALE_OS_KERNEL - TELLTALE_OS_UNKNOWN);
  if (wait < TELLTALE_OS_UNKNOWN || wait > TELLTALE_OS_KERNEL) return State::blocked;
  return static_cast<State>(static_cast<int>(State::blocked) + wait - TELLTALE_OS_UNKNOWN);
}

/// Takes as much of `wanted` as is left.
Time take_from(Time& left, std::uint64_t wanted) {
  const auto taken = static_cast<Time>(std::min(wanted, static_cast<std::uint64_t>(left)));
  left -= taken;
  return taken;
}

/// Two watchers may have seen one thread. Of items that overlap, the earlier stays.
template <class Item>
void keep_disjoint(std::vector<Item>& items) {
  const auto start = [](const Item& item) { return item.period.from; };
  if (!std::ranges::is_sorted(items, {}, start)) std::ranges::stable_sort(items, {}, start);
  std::size_t kept = 0;
  for (const Item& item : items) {
    if (kept == 0 || items[kept - 1].period.to <= item.period.from) items[kept++] = item;
  }
  items.resize(kept);
  items.shrink_to_fit();
}

template <class Fields>
void read_samples(const trace::Reader& reader, const model::Threads& threads, Period window,
                  std::vector<Timeline>& timelines, std::vector<Sample> Timeline::*list) {
  domains::Reader<Fields>(reader).each(
      {.from = window.from, .to = window.to, .sequences = false},
      [&](const trace::Event& event, const Fields& sample) {
        const auto weight =
            std::min<std::uint64_t>(sample.weight, std::numeric_limits<std::uint32_t>::max());
        (timelines[threads.of(event.stream())].*list)
            .push_back({event.time(), static_cast<std::uint32_t>(sample.stack),
                        static_cast<std::uint32_t>(weight)});
      });
  for (Timeline& timeline : timelines) {
    std::vector<Sample>& samples = timeline.*list;
    if (!std::ranges::is_sorted(samples, {}, &Sample::time)) {
      std::ranges::stable_sort(samples, {}, &Sample::time);
    }
  }
}

}  // namespace

std::string_view name_of(State state) {
  constexpr std::array<std::string_view, state_count> names = {
      "running", "run_queue", "throttled",  "blocked", "lock",  "condition", "io",
      "poll",    "sleep",     "page_fault", "stopped", "child", "signal",    "kernel"};
  return names[static_cast<std::size_t>(state)];
}

Period bounded_period(const trace::Event& event) {
  return {std::clamp(event.time(), -farthest_time, farthest_time),
          std::clamp(event.time() + event.duration(), -farthest_time, farthest_time)};
}

Time Slice::likely(Time part, Period inside) const {
  if (inside.length() == period.length()) return part;
  return static_cast<Time>(__int128_t{part} * inside.length() / period.length());
}

std::span<const Sample> during(const std::vector<Sample>& samples, Period period) {
  const auto first = std::ranges::lower_bound(samples, period.from, {}, &Sample::time);
  return {first, std::ranges::lower_bound(first, samples.end(), period.to, {}, &Sample::time)};
}

Time Times::watched() const { return std::accumulate(by_state.begin(), by_state.end(), Time{0}); }

Time Times::blocked() const {
  return std::accumulate(by_state.begin() + static_cast<int>(State::blocked), by_state.end(),
                         Time{0});
}

Timelines::Timelines(const trace::Reader& reader, const model::Threads& threads, Period window)
    : timelines_(threads.all().size()) {
  read_slices(reader, threads, window);
  domains::Reader<domains::os::Usage>(reader).each(
      {.from = window.from, .to = window.to, .sequences = false},
      [&](const trace::Event& event, const domains::os::Usage& usage) {
        const Period period = bounded_period(event);
        if (period.length() <= 0) return;
        Time most = farthest_time;
        timelines_[threads.of(event.stream())].usages.push_back(
            {period, take_from(most, usage.kernel), usage.read, usage.written, usage.minor_faults,
             usage.major_faults});
      });
  for (Timeline& timeline : timelines_) keep_disjoint(timeline.usages);
  read_samples<domains::os::Sample>(reader, threads, window, timelines_, &Timeline::samples);
  read_samples<domains::os::Fault>(reader, threads, window, timelines_, &Timeline::faults);
}

void Timelines::read_slices(const trace::Reader& reader, const model::Threads& threads,
                            Period window) {
  std::map<Wait, WaitId> ids;
  WaitId last = 0;
  domains::Reader<domains::os::State>(reader).each(
      {.from = window.from, .to = window.to, .sequences = false},
      [&](const trace::Event& event, const domains::os::State& state) {
        Slice slice{.period = bounded_period(event), .switches = state.switches};
        Time left = slice.period.length();
        if (left <= 0) return;
        slice.running = take_from(left, state.running);
        slice.run_queue = take_from(left, state.run_queue);
        slice.throttled = take_from(left, state.throttled);
        const Wait wait{event.process(),
                        state_of_wait(state.wait),
                        static_cast<std::uint32_t>(state.stack),
                        static_cast<std::uint32_t>(state.call),
                        static_cast<std::uint32_t>(state.file),
                        state.holder};
        if (waits_.empty() || waits_[last] != wait) {
          last = ids.try_emplace(wait, waits_.size()).first->second;
          if (last == waits_.size()) waits_.push_back(wait);
        }
        slice.wait = last;
        timelines_[threads.of(event.stream())].slices.push_back(slice);
      });
  for (Timeline& timeline : timelines_) keep_disjoint(timeline.slices);
}

Times Timelines::divide(ThreadId thread, Period period) const {
  Times times{.unwatched = period.length()};
  for (const Slice& slice : during(of(thread).slices, period)) {
    const Period inside = overlap(slice.period, period);
    times[State::running] += slice.likely(slice.running, inside);
    times[State::run_queue] += slice.likely(slice.run_queue, inside);
    times[State::throttled] += slice.likely(slice.throttled, inside);
    times[wait(slice).state] += slice.likely(slice.blocked(), inside);
    times.unwatched -= inside.length();
  }
  return times;
}

}  // namespace telltale::analysis::threads

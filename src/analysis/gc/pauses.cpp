// Pauses: their distribution, the longest, and the utilisation that they leave.
#include <algorithm>
#include <limits>
#include <tuple>

#include "analysis/gc/steps.hpp"
#include "domains/binding.hpp"
#include "telltale/gc.h"

namespace telltale::analysis::gc {
namespace {

/// 1, 2, 5, 10, 20, 50 and so on. The greatest is the greatest Time.
Time next_round_number(Time number) {
  if (number > std::numeric_limits<Time>::max() / 3) return std::numeric_limits<Time>::max();
  Time leading = number;
  while (leading >= 10) leading /= 10;
  return leading == 2 ? number / 2 * 5 : std::max<Time>(1, number * 2);
}

std::vector<PauseStatistics::Bucket> histogram_of(const std::vector<Time>& sorted) {
  std::vector<PauseStatistics::Bucket> buckets;
  auto next = sorted.begin();
  for (Time from = 0; next != sorted.end(); from = next_round_number(from)) {
    PauseStatistics::Bucket bucket{from, next_round_number(from)};
    const bool last = bucket.to == std::numeric_limits<Time>::max();
    for (; next != sorted.end() && (*next < bucket.to || last); ++next) {
      ++bucket.count;
      bucket.total += *next;
    }
    if (bucket.count != 0 || !buckets.empty()) buckets.push_back(bucket);
  }
  return buckets;
}

std::vector<Time> default_windows(Time longest_run) {
  std::vector<Time> windows{1'000'000};
  while (next_round_number(windows.back()) < longest_run) {
    windows.push_back(next_round_number(windows.back()));
  }
  return windows;
}

/// A thread is held by the world's pauses and by its own. The process is as bad as its worst.
std::vector<Periods::Window> worst_windows(const ProcessReport& process,
                                           const std::vector<Time>& lengths) {
  std::vector<Period> world_pauses;
  std::map<trace::StreamId, std::vector<Period>> own_pauses;
  for (const Pause& pause : process.pauses) {
    (pause.world ? world_pauses : own_pauses[pause.stream]).push_back(pause.period());
  }
  const Periods world(std::move(world_pauses));
  std::vector<Periods::Window> of_world;
  of_world.reserve(lengths.size());
  for (const Time length : lengths)
    of_world.push_back(world.fullest_window(length, process.bounds));

  std::vector<Periods::Window> worst = of_world;
  for (auto& [stream, pauses] : own_pauses) {
    const Periods own(std::move(pauses));
    std::optional<Periods> both;
    for (std::size_t i = 0; i < lengths.size(); ++i) {
      const Time at_most =
          of_world[i].covered + own.fullest_window(lengths[i], process.bounds).covered;
      if (std::min(at_most, lengths[i]) <= worst[i].covered) continue;
      if (!both) both = world.with(own);
      const Periods::Window window = both->fullest_window(lengths[i], process.bounds);
      if (window.covered > worst[i].covered) worst[i] = window;
    }
  }
  return worst;
}

}  // namespace

std::vector<Pause> read_pauses(const trace::Reader& reader) {
  const Binding binding(reader, "gc.pause", {"scope", "cause", "estimated"});
  std::vector<Pause> pauses;
  for_each_event(reader, binding, [&](const trace::Event& event) {
    pauses.push_back({.time = period_of(event).from,
                      .duration = period_of(event).length(),
                      .process = event.process(),
                      .stream = event.stream(),
                      .cause = static_cast<std::uint32_t>(binding.value(event, 1)),
                      .world = binding.value(event, 0) == TELLTALE_GC_WORLD,
                      .estimated = binding.value(event, 2) != 0,
                      .open = event.open()});
  });
  const auto earlier = [](const Pause& a, const Pause& b) {
    return std::tie(a.process, a.time, a.stream) < std::tie(b.process, b.time, b.stream);
  };
  if (!std::is_sorted(pauses.begin(), pauses.end(), earlier)) {
    std::stable_sort(pauses.begin(), pauses.end(), earlier);
  }
  return pauses;
}

PauseStatistics summarise_pauses(std::span<const ProcessReport> processes) {
  PauseStatistics statistics;
  std::vector<Time> durations;
  for (const ProcessReport& process : processes) {
    for (const Pause& pause : process.pauses) {
      durations.push_back(pause.duration);
      statistics.total += pause.duration;
      statistics.estimated += pause.estimated ? 1 : 0;
    }
  }
  if (durations.empty()) return statistics;
  std::sort(durations.begin(), durations.end());
  const auto per_mille = [&](std::size_t rank) {
    return durations[(durations.size() * rank + 999) / 1000 - 1];
  };
  statistics.count = durations.size();
  statistics.max = durations.back();
  statistics.p50 = per_mille(500);
  statistics.p90 = per_mille(900);
  statistics.p99 = per_mille(990);
  statistics.p999 = per_mille(999);
  statistics.histogram = histogram_of(durations);
  return statistics;
}

std::vector<ExplainedPause> choose_longest(std::span<const ProcessReport> processes,
                                           std::size_t count) {
  std::vector<const Pause*> all;
  for (const ProcessReport& process : processes) {
    for (const Pause& pause : process.pauses) all.push_back(&pause);
  }
  const auto chosen = all.begin() + static_cast<std::ptrdiff_t>(std::min(count, all.size()));
  std::partial_sort(all.begin(), chosen, all.end(), [](const Pause* a, const Pause* b) {
    return std::tie(b->duration, a->time, a->stream) < std::tie(a->duration, b->time, b->stream);
  });
  std::vector<ExplainedPause> longest;
  for (const Pause* pause : std::span(all.begin(), chosen)) {
    longest.push_back({*pause, processes[pause->process].lost.covered(pause->period()) > 0});
  }
  return longest;
}

std::vector<Utilization> utilization_curve(std::span<const ProcessReport> processes,
                                           std::vector<Time> windows) {
  Time longest_run = 0;
  for (const ProcessReport& process : processes) {
    longest_run = std::max(longest_run, process.bounds.length());
  }
  if (windows.empty()) windows = default_windows(longest_run);

  std::vector<Utilization> curve(windows.size());
  for (std::size_t i = 0; i < windows.size(); ++i) curve[i].window = windows[i];
  for (const ProcessReport& process : processes) {
    if (process.bounds.length() == 0) continue;
    std::vector<Time> lengths = windows;
    for (Time& length : lengths) length = std::min(length, process.bounds.length());
    const std::vector<Periods::Window> worst = worst_windows(process, lengths);
    for (std::size_t i = 0; i < windows.size(); ++i) {
      if (lengths[i] < std::min(windows[i], longest_run)) continue;
      const double utilization =
          static_cast<double>(lengths[i] - worst[i].covered) / static_cast<double>(lengths[i]);
      const bool lost_events = curve[i].lost_events || process.lost.total() > 0;
      if (curve[i].worst.length() == 0 || utilization < curve[i].utilization) {
        curve[i] = {
            windows[i], utilization, process.id, {worst[i].from, worst[i].from + lengths[i]}};
      }
      // Any window with lost events might have been the worst.
      curve[i].lost_events = lost_events;
    }
  }
  return curve;
}

}  // namespace telltale::analysis::gc

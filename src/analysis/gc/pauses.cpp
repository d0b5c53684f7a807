// Pauses: their distribution, and the longest.
#include <algorithm>
#include <limits>
#include <tuple>
#include <unordered_map>

#include "analysis/gc/steps.hpp"
#include "domains/gc.hpp"

namespace telltale::analysis::gc {
namespace {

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

/// A thread that stops the world may work on before and after, and so record one pause inside
/// another. To that thread it is one pause.
void fold_inner_stops(ProcessReport& process) {
  std::unordered_map<trace::StreamId, Pause*> latest_own;
  auto kept = process.pauses.begin();
  for (const Pause& pause : process.pauses) {
    const auto outer = pause.world ? latest_own.find(pause.stream) : latest_own.end();
    if (outer != latest_own.end() && pause.period().to <= outer->second->period().to) {
      outer->second->has_inner_stop = true;
      process.inner_stops.push_back(pause.period());
      continue;
    }
    if (!pause.world) latest_own[pause.stream] = &*kept;
    *kept++ = pause;
  }
  process.pauses.erase(kept, process.pauses.end());
}

}  // namespace

Time next_round_number(Time number) {
  if (number > std::numeric_limits<Time>::max() / 3) return std::numeric_limits<Time>::max();
  Time leading = number;
  while (leading >= 10) leading /= 10;
  return leading == 2 ? number / 2 * 5 : std::max<Time>(1, number * 2);
}

void read_pauses(const Source& source) {
  source.each<domains::gc::Pause>([&](const trace::Event& event, const domains::gc::Pause& pause) {
    source.process(event.process())
        .pauses.push_back({.time = period_of(event).from,
                           .duration = period_of(event).length(),
                           .process = event.process(),
                           .stream = event.stream(),
                           .cause = pause.cause,
                           .world = pause.scope == TELLTALE_GC_WORLD,
                           .estimated = pause.estimated,
                           .open = event.open()});
  });
  const auto earlier = [](const Pause& a, const Pause& b) {
    return std::tie(a.time, a.stream, a.world) < std::tie(b.time, b.stream, b.world);
  };
  for (ProcessReport& process : source.processes) {
    if (!std::ranges::is_sorted(process.pauses, earlier)) {
      std::ranges::stable_sort(process.pauses, earlier);
    }
    fold_inner_stops(process);
  }
}

std::vector<Pause> read_pauses(const trace::Reader& reader) {
  std::vector<ProcessReport> processes(reader.processes().size());
  read_pauses({reader, {.sequences = false}, model::Threads(reader), processes});
  std::vector<Pause> pauses;
  for (const ProcessReport& process : processes) {
    pauses.insert(pauses.end(), process.pauses.begin(), process.pauses.end());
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
  std::vector<bool> has_one(processes.size());
  const auto choose = [&](const Pause& pause) {
    longest.push_back({pause, !processes[pause.process].is_whole(pause.period())});
    has_one[pause.process] = true;
  };
  for (const Pause* pause : std::span(all.begin(), chosen)) choose(*pause);
  for (const ProcessReport& process : processes) {
    if (has_one[process.id] || process.pauses.empty()) continue;
    const Pause& own = *std::ranges::max_element(process.pauses, {}, &Pause::duration);
    if (own.duration >= least_long_pause) choose(own);
  }
  return longest;
}

}  // namespace telltale::analysis::gc

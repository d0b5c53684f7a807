// The steps of `analyse`, in order.
#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "analysis/gc/report.hpp"
#include "analysis/heap/profile.hpp"
#include "analysis/threads/timelines.hpp"
#include "domains/reader.hpp"
#include "model/symbols/symbolizer.hpp"
#include "model/threads.hpp"

namespace telltale::analysis::gc {

inline constexpr Time millisecond = 1'000'000;
/// No shorter pause is a finding.
inline constexpr Time least_long_pause = 10 * millisecond;

/// A watcher can say nothing of a shorter period.
inline constexpr Time least_watched = 100'000;

using threads::overlap;

inline Time bounded(Time time) {
  return std::clamp(time, -threads::farthest_time, threads::farthest_time);
}
inline Period period_of(const trace::Event& event) {
  const Time start = bounded(event.time());
  // With a year at most, sums of many durations do not overflow either.
  return {start, start + std::clamp<Time>(event.duration(), 0, Time{1} << 55)};
}
inline Periods periods_of(const std::vector<Pause>& pauses) {
  std::vector<Period> periods(pauses.size());
  std::ranges::transform(pauses, periods.begin(), &Pause::period);
  return Periods(std::move(periods));
}
inline Time time_within(const Periods& periods, const Periods& within) {
  return periods.total() - periods.total_outside(within);
}
template <class Number>
double share_of(Number part, Number whole) {
  return part >= whole ? 1 : static_cast<double>(part) / static_cast<double>(whole);
}

/// What a step reads, and the reports that it fills in: those of all processes, or of a share.
/// Steps that run at the same time fill in different members.
struct Source {
  const trace::Reader& reader;
  trace::Filter window;
  const model::Threads& threads;
  std::span<ProcessReport> processes;

  [[nodiscard]] std::size_t place_of(trace::ProcessId id) const {
    return id - processes.front().id;
  }
  [[nodiscard]] ProcessReport& process(trace::ProcessId id) const {
    return processes[place_of(id)];
  }
  [[nodiscard]] trace::Filter only(std::vector<trace::TypeId> types) const {
    trace::Filter filter = window;
    filter.types = std::move(types);
    return filter;
  }
  template <class Fields, class Visit>
  void each(Visit&& visit) const {
    domains::Reader<Fields>(reader).each(window, visit);
  }
};

using Totals = std::map<std::string_view, SpanTotal>;

/// As if their spans had all been added to one, in turn.
inline Totals joined(std::span<const Totals> parts) {
  Totals all;
  for (const Totals& part : parts) {
    for (const auto& [name, total] : part) all[name].add(total);
  }
  return all;
}

/// What only a finding needs. Each part is read when it is first asked for.
class Evidence {
 public:
  explicit Evidence(const Source& source) : symbolizer(source.reader), source_(source) {}

  const threads::Timelines& timelines() {
    if (!timelines_) timelines_.emplace(source_.reader, source_.threads, window());
    return *timelines_;
  }
  const std::map<trace::ProcessId, heap::Profile>& mappings() {
    if (!mappings_) mappings_ = heap::profile_mappings(source_.reader, window());
    return *mappings_;
  }

  model::Symbolizer symbolizer;

 private:
  [[nodiscard]] Period window() const { return {source_.window.from, source_.window.to}; }

  const Source& source_;
  std::optional<threads::Timelines> timelines_;
  std::optional<std::map<trace::ProcessId, heap::Profile>> mappings_;
};

/// 1, 2, 5, 10, 20, 50 and so on. The greatest is the greatest Time.
Time next_round_number(Time number);

/// Fills in each process's `pauses` and `inner_stops`.
void read_pauses(const Source& source);
/// `processes` has every process of the reader, by id.
PauseStatistics summarise_pauses(std::span<const ProcessReport> processes);
/// The `count` longest, longest first, and then each process's longest if it may be a finding.
std::vector<ExplainedPause> choose_longest(std::span<const ProcessReport> processes,
                                           std::size_t count);

/// Fills in what follows from heap sizes, resident sizes and allocation totals.
void read_memory(const Source& source);
/// Fills in each process's safepoints, and splits the pauses. Returns the totals of all phases.
Totals break_down(std::span<const Source> shares, std::vector<ExplainedPause>& pauses, Cores cores);
void find_callers(const trace::Reader& reader, model::Symbolizer& symbolizer,
                  std::vector<ExplainedPause>& pauses);

/// These two add to the report's `findings` and `unseen`. `longest` is the process's, if chosen.
void judge_time(const Source& source, const ProcessReport& process, const ExplainedPause* longest,
                Evidence& evidence, Report& report);
void judge_memory(const Source& source, const ProcessReport& process, Evidence& evidence,
                  Report& report);

/// Fills in the report's `runs` and rates.
void add_rates(const trace::Reader& reader, Report& report);

std::vector<Utilization> utilization_curve(std::span<const ProcessReport> processes,
                                           std::vector<Time> windows, Cores cores);

}  // namespace telltale::analysis::gc

// The steps of `analyse`, in order. Up to `read_safepoints`, `processes` has every process of the
// reader, by id.
#pragma once

#include <algorithm>
#include <span>

#include "analysis/gc/report.hpp"

namespace telltale::analysis::gc {

/// Callers supply times, and may supply nonsense. Within these limits, of 73 years and 1 year, no
/// difference of two moments overflows.
inline Time bounded(Time time) { return std::clamp(time, -(Time{1} << 61), Time{1} << 61); }
inline Period period_of(const trace::Event& event) {
  const Time start = bounded(event.time());
  return {start, start + std::clamp<Time>(event.duration(), 0, Time{1} << 55)};
}

PauseStatistics summarise_pauses(std::span<const ProcessReport> processes);
std::vector<ExplainedPause> choose_longest(std::span<const ProcessReport> processes,
                                           std::size_t count);

/// Fills in what follows from heap sizes, resident sizes and allocation totals.
void read_memory(const trace::Reader& reader, std::span<ProcessReport> processes);
/// Fills in each process's safepoints and each pause's waiting.
void read_safepoints(const trace::Reader& reader, std::span<ProcessReport> processes,
                     std::vector<ExplainedPause>& pauses);
/// Splits the pauses, and returns the totals of all phases.
std::map<std::string_view, SpanTotal> read_phases(const trace::Reader& reader,
                                                  std::vector<ExplainedPause>& pauses);

std::vector<Utilization> utilization_curve(std::span<const ProcessReport> processes,
                                           std::vector<Time> windows);
std::vector<Finding> find_faults(const ProcessReport& process);

}  // namespace telltale::analysis::gc

// The steps of `analyse`, in order. Up to `read_safepoints`, `processes` has every process of the
// reader, by id.
#pragma once

#include <algorithm>
#include <span>

#include "analysis/gc/report.hpp"

namespace telltale::analysis::gc {

/// Caller-supplied durations may be negative.
inline Period period_of(const trace::Event& event) {
  return {event.time(), event.time() + std::max<Time>(0, event.duration())};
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

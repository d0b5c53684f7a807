#include "analysis/gc/report.hpp"

#include <algorithm>

#include "analysis/gc/steps.hpp"
#include "domains/binding.hpp"

namespace telltale::analysis::gc {
namespace {

std::vector<ProcessReport> empty_reports(const trace::Reader& reader) {
  std::vector<std::vector<Period>> lost(reader.processes().size());
  for (const trace::Gap& gap : reader.gaps()) {
    // A gap may be known only by the moment at which it was noticed.
    lost[gap.process].push_back(
        {bounded(gap.from), std::max(bounded(gap.to), bounded(gap.from) + 1)});
  }
  std::vector<ProcessReport> processes(reader.processes().size());
  for (trace::ProcessId id = 0; id < processes.size(); ++id) {
    const trace::Process& process = reader.processes()[id];
    processes[id].id = id;
    processes[id].bounds = {bounded(process.start), bounded(std::max(process.start, process.end))};
    processes[id].lost = Periods(std::move(lost[id]));
  }
  return processes;
}

void share_out(const std::vector<Pause>& pauses, Report& report) {
  auto first = pauses.begin();
  for (ProcessReport& process : report.processes) {
    const auto last = std::partition_point(
        first, pauses.end(), [&](const Pause& pause) { return pause.process == process.id; });
    process.pauses.assign(first, last);
    first = last;
  }
}

void read_collections(const trace::Reader& reader, Report& report) {
  const Binding collections(reader, "gc.collection",
                            {"cause", "generation", "condemned", "surviving", "promoted"});
  for_each_event(reader, collections, [&](const trace::Event& event) {
    const auto field = [&](std::size_t index) { return collections.value(event, index); };
    const Period period = period_of(event);
    report.processes[event.process()].collections.push_back(
        {period, static_cast<std::uint32_t>(field(0)), static_cast<std::int32_t>(field(1)),
         event.open() ? 0 : field(2), field(3), field(4)});
    report.causes[symbol_text(reader, event.process(), field(0))].add(period.from, period.length());
    ++report.collections;
  });
  for (ProcessReport& process : report.processes) {
    const auto earlier = [](const Collection& a, const Collection& b) {
      return a.period.to < b.period.to;
    };
    std::vector<Collection>& all = process.collections;
    if (!std::is_sorted(all.begin(), all.end(), earlier)) {
      std::stable_sort(all.begin(), all.end(), earlier);
    }
  }

  const Binding generations(reader, "gc.generation", {"generation", "condemned", "surviving"});
  for_each_event(reader, generations, [&](const trace::Event& event) {
    const auto generation = static_cast<std::int32_t>(generations.value(event, 0));
    Yield& yield = report.processes[event.process()].generations[generation];
    ++yield.collections;
    yield.condemned += generations.value(event, 1);
    yield.surviving += generations.value(event, 2);
  });
}

void total_spans(const trace::Reader& reader, std::string_view type, Report& report,
                 SpanTotal ProcessReport::*total) {
  for_each_event(reader, Binding(reader, type), [&](const trace::Event& event) {
    (report.processes[event.process()].*total).add(event.time(), period_of(event).length());
  });
}

void measure_time(ProcessReport& process) {
  const auto outside_gaps = [&](const auto& spans, auto period_of_span) {
    std::vector<Period> periods;
    periods.reserve(spans.size());
    for (const auto& span : spans) {
      const Period period = period_of_span(span);
      // In an excerpt a span may have begun before the part that was kept.
      process.bounds = {std::min(process.bounds.from, period.from),
                        std::max(process.bounds.to, period.to)};
      periods.push_back(period);
    }
    return Periods(std::move(periods)).total_outside(process.lost);
  };
  process.paused = outside_gaps(process.pauses, [](const Pause& one) { return one.period(); });
  process.collecting =
      outside_gaps(process.collections, [](const Collection& one) { return one.period; });
  process.measured = process.bounds.length() - process.lost.covered(process.bounds);
}

bool says_nothing(const ProcessReport& process) {
  return process.pauses.empty() && process.collections.empty() && process.used_floor.empty() &&
         !process.allocated && process.safepoints.count == 0 && process.finalizers.count == 0;
}

void add_rates(Report& report) {
  double measured = 0;
  double paused = 0;
  double collecting = 0;
  double promoted = 0;
  double allocated_over = 0;
  for (const ProcessReport& process : report.processes) {
    measured += static_cast<double>(process.measured);
    paused += static_cast<double>(process.paused);
    collecting += static_cast<double>(process.collecting);
    for (const Collection& collection : process.collections) {
      report.promoted += collection.promoted;
      if (process.lost.covered({collection.period.to - 1, collection.period.to}) == 0) {
        promoted += static_cast<double>(collection.promoted);
      }
    }
    if (process.allocated) report.allocated = report.allocated.value_or(0) + *process.allocated;
    allocated_over += static_cast<double>(process.allocated_over);
  }
  if (measured > 0) {
    report.paused_share = paused / measured;
    report.collecting_share = collecting / measured;
    report.promotion_rate = promoted * 1e9 / measured;
  }
  if (report.allocated && allocated_over > 0) {
    report.allocation_rate = static_cast<double>(*report.allocated) * 1e9 / allocated_over;
  }
}

std::vector<std::string_view> thinned_types(const trace::Reader& reader) {
  std::vector<std::string_view> names;
  for (const trace::Process& process : reader.processes()) {
    for (const trace::Setting& setting : process.settings) {
      const trace::EventType& type = reader.types()[setting.type];
      if (type.domain() == "gc" && (setting.sample_every > 1 || setting.threshold > 0) &&
          std::find(names.begin(), names.end(), type.name) == names.end()) {
        names.emplace_back(type.name);
      }
    }
  }
  return names;
}

}  // namespace

Report analyse(const trace::Reader& reader, const Request& request) {
  Report report;
  report.processes = empty_reports(reader);
  share_out(read_pauses(reader), report);
  read_collections(reader, report);
  total_spans(reader, "gc.finalizers", report, &ProcessReport::finalizers);
  total_spans(reader, "telltale.stall", report, &ProcessReport::recorder_stalls);
  for (ProcessReport& process : report.processes) measure_time(process);

  report.pauses = summarise_pauses(report.processes);
  report.longest = choose_longest(report.processes, request.longest);
  read_memory(reader, report.processes);
  read_safepoints(reader, report.processes, report.longest);
  report.phases = read_phases(reader, report.longest);

  std::erase_if(report.processes, says_nothing);
  report.mmu = utilization_curve(report.processes, request.windows);
  add_rates(report);
  report.thinned = thinned_types(reader);
  for (const ProcessReport& process : report.processes) {
    for (Finding& finding : find_faults(process)) report.findings.push_back(std::move(finding));
  }
  return report;
}

std::map<std::int32_t, Yield> yield_by_generation(const ProcessReport& process) {
  if (!process.generations.empty()) return process.generations;
  std::map<std::int32_t, Yield> yields;
  for (const Collection& collection : process.collections) {
    if (collection.condemned == 0) continue;
    Yield& yield = yields[collection.generation];
    ++yield.collections;
    yield.condemned += collection.condemned;
    yield.surviving += collection.surviving;
  }
  return yields;
}

}  // namespace telltale::analysis::gc

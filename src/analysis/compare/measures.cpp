// What is measured of each run.
#include <algorithm>

#include "analysis/compare/compare.hpp"
#include "analysis/gc/report.hpp"
#include "domains/binding.hpp"

namespace telltale::analysis::compare {
namespace {

template <class Number>
Measure total(Unit unit, Number value) {
  return {unit, static_cast<double>(value)};
}

template <class Number>
Measure level(Unit unit, Number value) {
  return {unit, static_cast<double>(value), false};
}

void measure_gc(const trace::Reader& reader, Run& run) {
  const gc::Report report = gc::analyse(reader, {.windows = {1}, .longest = 0});
  if (report.processes.empty()) return;
  const gc::PauseStatistics& pauses = report.pauses;
  run["collections"] = total(Unit::count, report.collections);
  run["pauses.count"] = total(Unit::count, pauses.count);
  run["pauses.total"] = total(Unit::nanoseconds, pauses.total);
  // A run that never paused has a longest pause of 0, and that should count in its favour.
  run["pauses.max"] = total(Unit::nanoseconds, pauses.max);
  run["pauses.p50"] = total(Unit::nanoseconds, pauses.p50);
  run["pauses.p90"] = total(Unit::nanoseconds, pauses.p90);
  run["pauses.p99"] = total(Unit::nanoseconds, pauses.p99);
  if (report.allocated) run["allocated"] = total(Unit::bytes, *report.allocated);
  if (report.promoted != 0) run["promoted"] = total(Unit::bytes, report.promoted);
  std::uint64_t used = 0;
  std::uint64_t resident = 0;
  for (const gc::ProcessReport& process : report.processes) {
    used = std::max(used, process.peak.used);
    resident = std::max(resident, process.peak_resident);
  }
  if (used != 0) run["heap.peak"] = level(Unit::bytes, used);
  if (resident != 0) run["resident.peak"] = level(Unit::bytes, resident);
  for (const auto& [name, spans] : report.phases) {
    run["phase." + std::string(name)] = total(Unit::nanoseconds, spans.total);
  }
}

void measure_allocations(const trace::Reader& reader, Run& run) {
  if (run.contains("allocated")) return;
  const Binding allocations(reader, "heap.alloc", {"size"});
  std::uint64_t bytes = 0;
  for_each_event(reader, allocations,
                 [&](const trace::Event& event) { bytes += allocations.value(event, 0); });
  if (bytes != 0) run["allocated"] = total(Unit::bytes, bytes);
}

void measure_types(const trace::Reader& reader, Run& run) {
  trace::Filter spans_only{.types = std::vector<trace::TypeId>{}, .fields = 0, .sequences = false};
  for (trace::TypeId id = 0; id < reader.types().size(); ++id) {
    const trace::EventType& type = reader.types()[id];
    run["count." + type.name].value += static_cast<double>(reader.totals().events_by_type[id]);
    if (type.shape == trace::Shape::span && type.name != "gc.pause")
      spans_only.types->push_back(id);
  }
  std::map<std::string, gc::SpanTotal> spans;
  trace::BatchCursor cursor = reader.batches(spans_only);
  while (const trace::Batch* batch = cursor.next()) {
    gc::SpanTotal& of_type = spans[reader.types()[batch->type].name];
    for (const trace::Time duration : batch->durations) of_type.add(0, duration);
  }
  for (const auto& [name, of_type] : spans) {
    const double mean = static_cast<double>(of_type.total) / static_cast<double>(of_type.count);
    run["span." + name + ".total"] = total(Unit::nanoseconds, of_type.total);
    run["span." + name + ".mean"] = level(Unit::nanoseconds, mean);
    run["span." + name + ".max"] = level(Unit::nanoseconds, of_type.longest);
  }
}

}  // namespace

Run measure_run(const trace::Reader& reader) {
  Run run;
  run["duration"] = total(Unit::nanoseconds, reader.totals().end - reader.totals().start);
  run["lost"] = total(Unit::count, reader.totals().lost);
  measure_gc(reader, run);
  measure_allocations(reader, run);
  measure_types(reader, run);
  return run;
}

}  // namespace telltale::analysis::compare

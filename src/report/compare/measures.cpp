#include "report/compare/measures.hpp"

#include <algorithm>
#include <set>

namespace telltale::report {
namespace {

struct TypeTotal {
  std::uint64_t count = 0;
  double total = 0;  ///< These two of spans.
  Time longest = 0;
};

void measure_types(const Request& request, Metrics& run) {
  const trace::Reader& reader = request.reader;
  std::map<std::string, TypeTotal> totals;
  std::vector<trace::TypeId> scanned;
  for (trace::TypeId id = 0; id < reader.types().size(); ++id) {
    const trace::EventType& type = reader.types()[id];
    // How many of these there are depends on the watcher, not on the program.
    if (type.domain() == "os") continue;
    const bool scan = type.shape == trace::Shape::span || request.window != all_time;
    totals[type.name].count += scan ? 0 : reader.totals().events_by_type[id];
    if (scan) scanned.push_back(id);
  }
  std::set<std::string> spans;
  trace::BatchCursor cursor = reader.batches({.types = scanned,
                                              .from = request.window.from,
                                              .to = request.window.to,
                                              .fields = 0,
                                              .sequences = false});
  while (const trace::Batch* batch = cursor.next()) {
    const std::string& name = reader.types()[batch->type].name;
    TypeTotal& of_type = totals[name];
    of_type.count += batch->size;
    if (!batch->durations.empty() && name != "gc.pause") spans.insert(name);
    for (const Time duration : batch->durations) {
      of_type.total += static_cast<double>(duration);
      of_type.longest = std::max(of_type.longest, duration);
    }
  }
  for (const auto& [name, of_type] : totals) {
    run["count." + name] = total(Unit::count, of_type.count, name);
    if (!spans.contains(name)) continue;
    run["span." + name + ".total"] = total(Unit::nanoseconds, of_type.total, name);
    run["span." + name + ".mean"] =
        level(Unit::nanoseconds, of_type.total / static_cast<double>(of_type.count), name);
    run["span." + name + ".max"] = level(Unit::nanoseconds, of_type.longest, name);
  }
}

}  // namespace

analysis::compare::MeasuredRun measure_run(const Request& request) {
  const trace::Reader& reader = request.reader;
  analysis::compare::MeasuredRun run;
  for (const Definition& definition : definitions()) {
    if (definition.measure != nullptr && definition.applies(reader))
      definition.measure(request, run.measures);
  }
  measure_types(request, run.measures);

  // Only now, so that it knows of any damage that the scans met.
  const model::Coverage coverage = model::Coverage(reader).during(request.window);
  run.measures["duration"] = level(Unit::nanoseconds, coverage.bounds().length());
  run.measures["lost"] = level(Unit::count, coverage.lost());
  for (trace::TypeId id = 0; id < reader.types().size(); ++id) {
    if (reader.totals().events_by_type[id] != 0) run.domains.emplace(reader.types()[id].domain());
  }
  for (const model::Limit* limit : coverage.limits()) {
    // An excerpt is whole as far as it goes.
    const bool outside = limit->cause == model::Limit::Cause::before_start ||
                         limit->cause == model::Limit::Cause::after_end;
    if (limit->sort == model::Lack::skipped && !outside) run.lacking.insert(limit->subject);
    if (limit->sort == model::Lack::unseen) run.unseen.insert(limit->subject);
    if (limit->sample_every > 1) run.sample_every[limit->subject] = limit->sample_every;
  }
  return run;
}

}  // namespace telltale::report

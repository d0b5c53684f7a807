#include "report/compare/measures.hpp"

#include "analysis/gc/report.hpp"

namespace telltale::report {
namespace {

void measure_types(const trace::Reader& reader, Metrics& run) {
  trace::Filter spans_only{.types = std::vector<trace::TypeId>{}, .fields = 0, .sequences = false};
  for (trace::TypeId id = 0; id < reader.types().size(); ++id) {
    const trace::EventType& type = reader.types()[id];
    run["count." + type.name].value += static_cast<double>(reader.totals().events_by_type[id]);
    if (type.shape == trace::Shape::span && type.name != "gc.pause")
      spans_only.types->push_back(id);
  }
  std::map<std::string, analysis::gc::SpanTotal> spans;
  trace::BatchCursor cursor = reader.batches(spans_only);
  while (const trace::Batch* batch = cursor.next()) {
    analysis::gc::SpanTotal& of_type = spans[reader.types()[batch->type].name];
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

Metrics measure_run(const Request& request) {
  const trace::Reader& reader = request.reader;
  Metrics run;
  run["duration"] = total(Unit::nanoseconds, reader.totals().end - reader.totals().start);
  run["lost"] = total(Unit::count, reader.totals().lost);
  for (const Definition& definition : definitions()) {
    if (definition.measure != nullptr && definition.applies(reader))
      definition.measure(request, run);
  }
  measure_types(reader, run);
  return run;
}

}  // namespace telltale::report

#include <fmt/core.h>

#include <filesystem>
#include <numeric>

#include "base/json.hpp"
#include "base/units.hpp"
#include "domains/standard.hpp"
#include "model/fields.hpp"
#include "model/runs.hpp"
#include "model/threads.hpp"
#include "viewer/server/answers.hpp"

namespace telltale::view {
namespace {

void describe_counters(Json& json, Reading& reading, trace::ProcessId process) {
  // The extents first: every lane among them has its series by then.
  const auto extents = reading.timeline().row({RowSort::counters, process}).extents();
  const auto all = reading.names().series(reading.reader().processes()[process].recording);
  for (const Summary::Extent& extent : extents) {
    const Series& series = all[extent.lane];
    const Name& name = reading.names().name(series.name);
    json.object([&] {
      json.member("lane", extent.lane);
      json.member("type", name.type);
      json.member("subject", name.subject);
      json.member("field", series.field);
      json.member("unit", series.unit);
      json.member("low", double{extent.low});
      json.member("high", double{extent.high});
    });
  }
}

/// Periods that no chart of the whole run could tell apart become one.
void describe_missing(Json& json, const Reading& reading, const model::Coverage& coverage) {
  constexpr trace::Time cells = 800;
  const trace::Time cell = trace::minus(reading.extent().to, reading.extent().from) / cells;
  const Periods missing = coverage.periods(model::Lack::skipped);
  const std::vector<Period>& parts = missing.parts();
  for (std::size_t i = 0; i < parts.size(); ++i) {
    json.value(reading.to_page(parts[i].from));
    while (i + 1 < parts.size() && trace::minus(parts[i + 1].from, parts[i].to) < cell) ++i;
    json.value(reading.to_page(parts[i].to));
  }
}

void describe_viewed_process(Json& json, Reading& reading, trace::ProcessId id) {
  const trace::Process& process = reading.reader().processes()[id];
  json.member("key", fmt::format("{:x}", process.recording));
  json.member("command", process.command);
  json.member("host", process.host);
  json.member("pid", process.pid);
  json.member("rank", process.rank);
  json.member("ending", model::name_of(process.ending));
  json.array("series", [&] { describe_counters(json, reading, id); });
}

void describe_viewed_stream(Json& json, Reading& reading, const model::Threads& threads,
                            trace::StreamId id) {
  const trace::Stream& stream = reading.reader().streams()[id];
  const Row& row = reading.timeline().row({RowSort::stream, id});
  const auto extents = row.extents();
  json.member("key", fmt::format("{:x}", stream.key));
  json.member("process", stream.process);
  json.member("name", stream.name);
  json.member("thread", threads.of(id));
  json.member("observed", stream.observed);
  json.member("events", stream.events);
  json.member("lost", stream.lost);
  json.member("drawn", row.leaves() != 0);
  json.member("instants", !extents.empty() && extents.front().lane == 0);
  json.member("depth", extents.empty() ? 0 : extents.back().lane);
}

std::vector<std::uint64_t> events_by_type(const trace::Reader& reader, Period window) {
  if (window == all_time) return reader.totals().events_by_type;
  std::vector<std::uint64_t> counts(reader.types().size());
  trace::BatchCursor cursor = reader.batches({.from = window.from, .to = window.to, .fields = 0});
  while (const trace::Batch* batch = cursor.next()) counts[batch->type] += batch->size;
  return counts;
}

void describe_types(Json& json, const trace::Reader& reader,
                    const std::vector<std::uint64_t>& events) {
  std::map<std::string_view, std::uint64_t> counts;
  std::map<std::string_view, std::string_view> descriptions;
  for (trace::TypeId id = 0; const trace::EventType& type : reader.types()) {
    counts[type.name] += events[id++];
    descriptions[type.name] = type.description;
  }
  std::vector<std::pair<std::string_view, std::uint64_t>> types(counts.begin(), counts.end());
  std::ranges::stable_sort(types, std::greater(), [](const auto& type) { return type.second; });
  for (const auto& type : types) {
    if (type.second == 0) break;
    json.object([&] {
      json.member("name", type.first);
      json.member("events", type.second);
      json.member("description", descriptions[type.first]);
    });
  }
}

void describe_run(Json& json, const trace::Reader& reader, trace::RunId id) {
  const trace::Run& run = reader.runs()[id];
  const trace::Process& first = reader.processes()[run.processes.front()];
  std::uint64_t events = 0;
  for (const trace::ProcessId process : run.processes) {
    for (const auto& entry : reader.processes()[process].events_by_type) events += entry.second;
  }
  json.member("name", model::run_name(reader, id));
  json.member("command", first.command);
  json.member("wallStart", first.wall_start);
  json.member("duration", run.end - run.start);
  json.member("processCount", run.processes.size());
  json.member("events", events);
}

std::string title_of(const trace::Reader& reader) {
  if (reader.processes().empty()) return "An empty trace";
  const std::filesystem::path first = reader.processes().front().file;
  const std::filesystem::path folder = first.parent_path().filename();
  const bool several = reader.processes().back().file != first.string();
  return (several || folder.extension() == ".parts") && !folder.empty() ? folder : first.filename();
}

std::string window_in_words(Period window) {
  return (window.from != all_time.from ? " from " + format_time(window.from) : "") +
         (window.to != all_time.to ? " up to " + format_time(window.to) : "");
}

}  // namespace

std::string trace_json(Opening& opening, trace::RunId run, bool with_rows, Json::Limits limits) {
  Reading& reading = opening.reading(run);
  const trace::Reader& reader = reading.reader();
  const std::vector<std::uint64_t> events = events_by_type(reader, reading.window());
  const model::Coverage coverage = model::Coverage(reader).during(reading.window());
  std::string text;
  Json json(text, limits);
  json.object([&] {
    json.member("title", title_of(reader) + window_in_words(reading.window()));
    json.member("origin", reading.origin());
    json.member("start", reading.to_page(reading.extent().from));
    json.member("end", reading.to_page(reading.extent().to));
    json.member("events", std::reduce(events.begin(), events.end()));
    coverage.write(json);
    json.array("runs", [&] {
      for (trace::RunId id = 0; id < opening.reader().runs().size(); ++id) {
        json.object([&] { describe_run(json, opening.reader(), id); });
      }
    });
    json.member("bytes", reader.totals().bytes);
    json.member("processCount", reader.processes().size());
    json.member("streamCount", reader.streams().size());
    json.array("warnings", [&] {
      for (const std::string& warning : reader.warnings()) json.value(warning);
      for (const std::string& warning : domains::warnings(reader)) json.value(warning);
    });
    json.array("analyses", [&] {
      for (const Reading::Analysis& analysis : reading.analyses())
        json.value(analysis.question.name);
    });
    json.array("types", [&] { describe_types(json, reader, events); });
    json.array("processes", [&] {
      for (trace::ProcessId id = 0; id < reader.processes().size(); ++id) {
        json.object([&] {
          describe_viewed_process(json, reading, id);
          json.array("missing", [&] { describe_missing(json, reading, coverage.of(id)); });
        });
      }
    });
    json.array("streams", [&] {
      const model::Threads threads(reader);
      for (trace::StreamId id = 0; with_rows && id < reader.streams().size(); ++id) {
        json.object([&] { describe_viewed_stream(json, reading, threads, id); });
      }
    });
  });
  return text;
}

}  // namespace telltale::view

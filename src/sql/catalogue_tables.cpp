// What a trace says about itself.
#include "model/census.hpp"
#include "model/fields.hpp"
#include "model/runs.hpp"
#include "report/report.hpp"
#include "sql/table.hpp"

namespace telltale::sql {
namespace {

using report::Cell;
using report::Request;
using report::Rows;

Cell unless_empty(std::string_view text) { return text.empty() ? Cell(std::nullopt) : Cell(text); }

void fill_runs(const Request& request, Rows& rows) {
  for (trace::RunId id = 0; id < request.reader.runs().size(); ++id) {
    const trace::Run& run = request.reader.runs()[id];
    rows.add({id, model::run_name(request.reader, id), run.processes.size(), run.start, run.end});
  }
}

void fill_processes(const Request& request, Rows& rows) {
  for (trace::ProcessId id = 0; const trace::Process& process : request.reader.processes()) {
    const Cell wall_start = process.wall_start != 0 ? Cell(process.wall_start) : std::nullopt;
    rows.add({id++, process.pid, process.rank, process.command, process.host, process.start,
              process.end, wall_start, model::name_of(process.ending), process.file, process.run});
  }
}

void fill_properties(const Request& request, Rows& rows) {
  for (trace::ProcessId id = 0; id < request.reader.processes().size(); ++id) {
    for (const auto& [name, value] : request.reader.processes()[id].properties) {
      rows.add({id, name, value});
    }
  }
}

void fill_streams(const Request& request, Rows& rows) {
  model::verify(request.reader, request.progress);
  for (trace::StreamId id = 0;
       const trace::Stream& stream : model::streams_as_read(request.reader)) {
    rows.add({id++, stream.process, stream.name, stream.thread, stream.events, stream.lost,
              stream.observed});
  }
}

void fill_gaps(const Request& request, Rows& rows) {
  model::verify(request.reader, request.progress);
  for (const trace::Gap& gap : request.reader.gaps()) {
    rows.add({gap.from, gap.process, gap.stream, gap.to - gap.from, gap.events, gap.overwritten()});
  }
}

void fill_coverage(const Request& request, Rows& rows) {
  model::verify(request.reader, request.progress);
  const model::Coverage coverage = model::Coverage(request.reader).during(request.window);
  const auto bound = [](Time time) {
    return time == all_time.from || time == all_time.to ? Cell(std::nullopt) : Cell(time);
  };
  for (const model::Limit* limit : coverage.limits()) {
    rows.add({limit->process, limit->stream, bound(limit->period.from), bound(limit->period.to),
              model::name_of(limit->sort), model::name_of(limit->cause),
              unless_empty(limit->subject), limit->events != 0 ? Cell(limit->events) : std::nullopt,
              unless_empty(limit->reason), unless_empty(limit->advice)});
  }
}

}  // namespace

const std::vector<report::TableDefinition>& catalogue_tables() {
  using enum report::ColumnType;
  static const std::vector<report::TableDefinition> tables{
      {"runs",
       "One row for each program's execution, with its children, or each job",
       {{"_run", i64}, {"name", text}, {"processes", i64}, {"start_time", i64}, {"end_time", i64}},
       fill_runs},
      {"processes",
       "One row for each recording process",
       {{"_process", i64},
        {"pid", i64},
        {"rank", i64},
        {"command", text},
        {"host", text},
        {"start_time", i64},
        {"end_time", i64},
        {"wall_start", i64},
        {"ending", text},
        {"file", text},
        {"_run", i64}},
       fill_processes},
      {"properties",
       "One row for each property of each process",
       {{"_process", i64}, {"name", text}, {"value", text}},
       fill_properties},
      {"streams",
       "One row for each stream",
       {{"_stream", i64},
        {"_process", i64},
        {"name", text},
        {"thread", i64},
        {"events", u64},
        {"lost", u64},
        {"observed", boolean}},
       fill_streams},
      {"gaps",
       "One row for each period in which events were lost or overwritten",
       {{"_time", i64},
        {"_process", i64},
        {"_stream", i64},
        {"_duration", i64},
        {"events", u64},
        {"overwritten", boolean}},
       fill_gaps},
      {"coverage",
       "One row for each way in which the trace is less than all that happened",
       {{"_process", i64},
        {"_stream", i64},
        {"start_time", i64},
        {"end_time", i64},
        {"sort", text},
        {"cause", text},
        {"subject", text},
        {"events", u64},
        {"reason", text},
        {"advice", text}},
       fill_coverage}};
  return tables;
}

}  // namespace telltale::sql

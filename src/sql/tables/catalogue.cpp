// What a trace says about itself.
#include "model/fields.hpp"
#include "sql/standard_table.hpp"

namespace telltale::sql {
namespace {

const StandardTable processes_table{
    "processes",
    "One row for each recording process",
    {{"_process", ColumnType::i64},
     {"pid", ColumnType::i64},
     {"rank", ColumnType::i64},
     {"command", ColumnType::text},
     {"host", ColumnType::text},
     {"start_time", ColumnType::i64},
     {"end_time", ColumnType::i64},
     {"wall_start", ColumnType::i64},
     {"ending", ColumnType::text},
     {"file", ColumnType::text}},
    [](const trace::Reader& reader, Rows& rows) {
      for (trace::ProcessId id = 0; const trace::Process& process : reader.processes()) {
        const Cell wall_start = process.wall_start != 0 ? Cell(process.wall_start) : std::nullopt;
        rows.add({id++, process.pid, process.rank, process.command, process.host, process.start,
                  process.end, wall_start, name_of(process.ending), process.file});
      }
    }};

const StandardTable properties_table{
    "properties",
    "One row for each property of each process",
    {{"_process", ColumnType::i64}, {"name", ColumnType::text}, {"value", ColumnType::text}},
    [](const trace::Reader& reader, Rows& rows) {
      for (trace::ProcessId id = 0; id < reader.processes().size(); ++id) {
        for (const auto& [name, value] : reader.processes()[id].properties) {
          rows.add({id, name, value});
        }
      }
    }};

const StandardTable streams_table{
    "streams",
    "One row for each stream",
    {{"_stream", ColumnType::i64},
     {"_process", ColumnType::i64},
     {"name", ColumnType::text},
     {"thread", ColumnType::i64},
     {"events", ColumnType::u64},
     {"lost", ColumnType::u64}},
    [](const trace::Reader& reader, Rows& rows) {
      for (trace::StreamId id = 0; const trace::Stream& stream : reader.streams()) {
        rows.add({id++, stream.process, stream.name, stream.thread, stream.events, stream.lost});
      }
    }};

const StandardTable gaps_table{"gaps",
                               "One row for each period in which events were lost or overwritten",
                               {{"_time", ColumnType::i64},
                                {"_process", ColumnType::i64},
                                {"_stream", ColumnType::i64},
                                {"_duration", ColumnType::i64},
                                {"events", ColumnType::u64},
                                {"overwritten", ColumnType::boolean}},
                               [](const trace::Reader& reader, Rows& rows) {
                                 for (const trace::Gap& gap : reader.gaps()) {
                                   rows.add({gap.from, gap.process, gap.stream, gap.to - gap.from,
                                             gap.events, gap.overwritten()});
                                 }
                               }};

}  // namespace
}  // namespace telltale::sql

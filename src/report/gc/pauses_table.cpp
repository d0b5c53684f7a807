#include "analysis/gc/report.hpp"
#include "report/gc/gc.hpp"

namespace telltale::report {
namespace {

void fill_pauses(const Request& request, Rows& rows) {
  const trace::Reader& reader = request.reader;
  for (const analysis::gc::Pause& pause : analysis::gc::read_pauses(reader)) {
    rows.add({pause.time, pause.duration, pause.process, pause.stream,
              pause.world ? "world" : "thread", reader.symbol(pause.process, pause.cause),
              pause.estimated, pause.open, reader.processes()[pause.process].file});
  }
}

}  // namespace

TableDefinition pauses_table() {
  return {"pauses",
          "One row for each time that a memory manager held the program",
          {{"_time", ColumnType::i64},
           {"_duration", ColumnType::i64},
           {"_process", ColumnType::i64},
           {"_stream", ColumnType::i64},
           {"scope", ColumnType::text},
           {"cause", ColumnType::text},
           {"estimated", ColumnType::boolean},
           {"open", ColumnType::boolean},
           {"file", ColumnType::text}},
          fill_pauses};
}

}  // namespace telltale::report

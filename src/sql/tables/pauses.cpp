#include "analysis/gc/report.hpp"
#include "sql/standard_table.hpp"

namespace telltale::sql {
namespace {

void fill_pauses(const trace::Reader& reader, Rows& rows) {
  for (const analysis::gc::Pause& pause : analysis::gc::read_pauses(reader)) {
    rows.add({pause.time, pause.duration, pause.process, pause.stream,
              pause.world ? "world" : "thread", reader.symbol(pause.process, pause.cause),
              pause.estimated, pause.open, reader.processes()[pause.process].file});
  }
}

const StandardTable pauses_table{"pauses",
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

}  // namespace
}  // namespace telltale::sql

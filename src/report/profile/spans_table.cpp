#include "model/spans/sweep.hpp"
#include "report/profile/tables.hpp"

namespace telltale::report {
namespace {

struct SpanRows {
  using Span = model::Span;

  void piece(trace::Time, trace::Time, const Span*, model::Activity) {}
  void span(const Span& span, trace::Time exclusive, std::uint32_t depth) const {
    const trace::ProcessId process = reader.streams()[stream].process;
    const model::SpanName& name = source.names()[span.name];
    rows.add({span.start, span.end - span.start, process, stream, reader.processes()[process].rank,
              name.type, name.name, exclusive, depth, span.open});
  }

  const trace::Reader& reader;
  const model::SpanSource& source;
  Rows& rows;
  trace::StreamId stream = 0;
};

void fill_spans(const Request& request, Rows& rows) {
  const trace::Reader& reader = request.reader;
  using model::time_limit;
  model::SpanSource source(reader);
  SpanRows sink{reader, source, rows};
  model::Sweep sweep(sink);
  for (auto spans = source.next(); spans;) {
    sink.stream = source.stream();
    sweep.begin(time_limit, {}, {});
    for (; spans && source.stream() == sink.stream; spans = source.next()) sweep.add(*spans);
    sweep.finish(time_limit);
  }
}

}  // namespace

TableDefinition spans_table() {
  return {"spans",
          "One row for each span or task, with its exclusive time",
          {{"_time", ColumnType::i64},
           {"_duration", ColumnType::i64},
           {"_process", ColumnType::i64},
           {"_stream", ColumnType::i64},
           {"rank", ColumnType::i64},
           {"type", ColumnType::text},
           {"name", ColumnType::text},
           {"exclusive", ColumnType::i64},
           {"depth", ColumnType::i64},
           {"open", ColumnType::boolean}},
          fill_spans};
}

}  // namespace telltale::report

#include "model/messages/messages.hpp"

#include "report/profile/tables.hpp"

namespace telltale::report {
namespace {

void fill_messages(const Request& request, Rows& rows) {
  const trace::Reader& reader = request.reader;
  const auto when = [](bool known, Cell cell) { return known ? cell : Cell(std::nullopt); };
  const auto process_of = [&](trace::StreamId stream) {
    return stream == model::no_stream ? Cell(std::nullopt) : Cell(reader.streams()[stream].process);
  };
  model::for_each_message(reader, [&](const model::Message& message) {
    rows.add({when(message.sender != model::nobody, message.sender),
              when(message.receiver != model::nobody, message.receiver), message.bytes,
              when(message.has_send(), message.sent), when(message.has_receive(), message.received),
              when(!message.spawned, message.communicator), message.tag,
              when(message.numbered, message.number), when(message.matched(), message.certain),
              process_of(message.sender_stream), process_of(message.receiver_stream),
              message.has_send() ? message.sent : message.received});
  });
}

}  // namespace

TableDefinition messages_table() {
  return {"messages",
          "One row for each send with its receive, or for either alone",
          {{"sender", ColumnType::i64},
           {"receiver", ColumnType::i64},
           {"bytes", ColumnType::i64},
           {"sent", ColumnType::i64},
           {"received", ColumnType::i64},
           {"communicator", ColumnType::i64},
           {"tag", ColumnType::i64},
           {"number", ColumnType::i64},
           {"certain", ColumnType::boolean},
           {"sender_process", ColumnType::i64},
           {"receiver_process", ColumnType::i64},
           {"_time", ColumnType::i64}},
          fill_messages};
}

}  // namespace telltale::report

#include "formats/charm/projections_layout.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "formats/common/input/words.hpp"

namespace telltale::import::charm {
namespace {

struct LayoutRow {
  RecordType type;
  std::string_view name;
  std::string_view fields;
  std::string_view description;
};

constexpr auto layout_rows = [] {
  using enum RecordType;
  return std::to_array<LayoutRow>({
      {creation, "creation", "message_type entry time serial pe bytes send_cost",
       "A message was sent"},
      {creation_bcast, "creation_bcast",
       "message_type entry time serial pe bytes send_cost receivers", "A message was broadcast"},
      {creation_multicast, "creation_multicast",
       "message_type entry time serial pe bytes send_cost receivers pes",
       "A message was sent to a list of processors"},
      {begin_processing, "begin_processing",
       "message_type entry time serial source_pe bytes recv_time index cpu counters",
       "An entry method began to run"},
      {end_processing, "end_processing",
       "message_type entry time serial source_pe bytes cpu counters", "An entry method ended"},
      {enqueue, "enqueue", "message_type time serial pe", "A message was queued"},
      {dequeue, "dequeue", "message_type time serial pe", "A message left the queue"},
      {begin_computation, "begin_computation", "time", "The run began"},
      {end_computation, "end_computation", "time", "The run ended"},
      {begin_interrupt, "begin_interrupt", "time serial pe", "A flush of the log began"},
      {end_interrupt, "end_interrupt", "time serial pe", "A flush of the log ended"},
      {message_recv, "message_recv", "message_type entry time serial pe bytes",
       "A message arrived"},
      {begin_trace, "begin_trace", "time", "Tracing was switched on"},
      {end_trace, "end_trace", "time", "Tracing was switched off"},
      {user_event, "user_event", "event time serial pe", "A user event"},
      {begin_idle, "begin_idle", "time pe", "The processor became idle"},
      {end_idle, "end_idle", "time pe", "The processor became busy"},
      {begin_pack, "begin_pack", "time pe", "Packing a message began"},
      {end_pack, "end_pack", "time pe", "Packing a message ended"},
      {begin_unpack, "begin_unpack", "time pe", "Unpacking a message began"},
      {end_unpack, "end_unpack", "time pe", "Unpacking a message ended"},
      {begin_func, "begin_func", "time function line file", "A user function began"},
      {end_func, "end_func", "time function", "A user function ended"},
      {user_supplied, "user_supplied", "value time", "A user's number for this execution"},
      {memory_usage, "memory_usage", "bytes time", "Memory in use"},
      {user_supplied_note, "user_supplied_note", "time text", "A note"},
      {user_supplied_bracketed_note, "user_supplied_bracketed_note",
       "start_time end_time event text", "A note over an interval, on the caller's own clock"},
      {end_phase, "end_phase", "phase time", "A phase ended"},
      {user_stat, "user_stat", "time user_time value pe stat", "A user statistic"},
      {begin_user_event_pair, "begin_user_event_pair", "event time serial pe nested_id",
       "A user interval began"},
      {end_user_event_pair, "end_user_event_pair", "event time serial pe nested_id",
       "A user interval ended"},
      {user_event_pair, "user_event_pair", "event time serial pe nested_id",
       "A user interval's start or, in the next such record, its end"},
  });
}();

/// The first version that has the field.
int field_since(RecordType type, std::string_view field) {
  if (field == "bytes" && type != RecordType::memory_usage) return 20;
  if (field == "recv_time" || field == "index") return 40;
  if (field == "send_cost") return 50;
  if (field == "cpu") return 65;
  return field == "counters" ? 66 : 0;
}

Item item_of(RecordType type, std::string_view field) {
  if (field == "time") return Item::time;
  if (field == "nested_id") return Item::nesting;
  if (field == "index") return Item::index;
  if (field == "counters") return Item::counters;
  if (field == "pes") return Item::processors;
  if (field == "file") return Item::rest;
  if (field == "text") return Item::note;
  if (field == "entry" && type == RecordType::message_recv) return Item::old_entry;
  const bool real = type == RecordType::user_stat && (field == "user_time" || field == "value");
  return real ? Item::real : Item::integer;
}

trace::Field field_of(Item item, std::string_view name) {
  trace::Field field{std::string(name), trace::FieldType::i64};
  field.array = item == Item::index || item == Item::counters || item == Item::processors;
  if (item == Item::real) field.type = trace::FieldType::f64;
  if (item == Item::rest || item == Item::note) field.type = trace::FieldType::string;
  if (name == "bytes") field.unit = "bytes";
  if (name == "send_cost" || name == "cpu") field.unit = "us";
  return field;
}

std::optional<Named> named_by(std::string_view field) {
  if (field == "entry") return Named::entry;
  if (field == "event") return Named::event;
  if (field == "stat") return Named::stat;
  if (field == "function") return Named::function;
  return std::nullopt;
}

}  // namespace

std::optional<RecordLayout> layout_of(std::size_t type, int version, bool has_counters) {
  const auto* const row =
      std::ranges::find(layout_rows, static_cast<RecordType>(type), &LayoutRow::type);
  if (row == layout_rows.end()) return std::nullopt;
  RecordLayout layout;
  layout.type = {.name = "projections." + std::string(row->name),
                 .description = std::string(row->description)};
  if (row->type == RecordType::memory_usage) layout.type.shape = trace::Shape::counter;
  for (Words fields(row->fields); !fields.empty();) {
    const std::string_view field = fields.word();
    if (version < field_since(row->type, field) || (field == "counters" && !has_counters)) continue;
    layout.items.push_back(item_of(row->type, field));
    if (const std::optional<Named> named = named_by(field)) {
      layout.named = named;
      layout.named_field = layout.type.fields.size();
    }
    if (field != "time") layout.type.fields.push_back(field_of(layout.items.back(), field));
  }
  if (layout.named) layout.type.fields.push_back({"name", trace::FieldType::symbol});
  return layout;
}

}  // namespace telltale::import::charm

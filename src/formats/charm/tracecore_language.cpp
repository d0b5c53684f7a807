#include "formats/charm/tracecore_language.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <utility>

namespace telltale::import::charm {
namespace {

struct BuiltIn {
  std::string_view language;
  std::int32_t event;
  std::string_view name;
  std::string_view ints;
  std::string_view description;
};

constexpr auto built_in_events = std::to_array<BuiltIn>({
    {"converse", 0, "msg_sent", "destination_pe bytes", "A message was sent"},
    {"converse", 1, "msg_queued", "", "A message was queued"},
    {"converse", 2, "msg_recv_mc", "", "The network layer received a message"},
    {"converse", 3, "msg_recv_sc", "", "The scheduler received a message"},
    {"converse", 4, "handler_begin", "handler pe", "A handler began"},
    {"converse", 5, "handler_end", "handler pe", "A handler ended"},
    {"charm", 1, "creation", "message_type entry serial pe bytes", "A message was sent"},
    {"charm", 2, "begin_processing", "message_type entry serial source_pe bytes",
     "An entry method began to run"},
    {"charm", 3, "end_processing", "message_type entry serial source_pe", "An entry method ended"},
    {"charm", 4, "enqueue", "message_type serial source_pe", "A message was queued"},
    {"charm", 5, "dequeue", "message_type serial source_pe", "A message left the queue"},
    {"charm", 6, "begin_computation", "", "The run began"},
    {"charm", 7, "end_computation", "", "The run ended"},
    {"charm", 8, "begin_interrupt", "", "An interrupt began"},
    {"charm", 9, "end_interrupt", "", "An interrupt ended"},
    {"charm", 10, "message_recv", "", "A message arrived"},
    {"charm", 13, "user_event", "event serial pe", "A user event"},
    {"charm", 16, "begin_pack", "pe", "Packing a message began"},
    {"charm", 17, "end_pack", "pe", "Packing a message ended"},
    {"charm", 18, "begin_unpack", "pe", "Unpacking a message began"},
    {"charm", 19, "end_unpack", "pe", "Unpacking a message ended"},
    {"charm", 100, "user_event_pair", "event serial pe",
     "A user interval's start or, in the next such record, its end"},
    {"machine", 6, "proc_idle", "pe", "The processor became idle"},
    {"machine", 7, "proc_busy", "pe", "The processor became busy"},
    {"thread", 0, "create", "", "A user-level thread was created"},
    {"thread", 1, "awaken", "", "A user-level thread was awakened"},
    {"thread", 2, "resume", "", "A user-level thread was resumed"},
    {"thread", 3, "suspend", "", "A user-level thread was suspended"},
});

/// Reports take events of the standard domains at their word, so no language may pass for one.
std::string domain_of(std::string language) {
  std::ranges::replace(language, '.', '_');
  for (const char* taken : {"gc", "heap", "par", "telltale", "sts"}) {
    if (strcasecmp(language.c_str(), taken) == 0) return "tracecore_" + language;
  }
  return language.empty() ? "tracecore" : language;
}

}  // namespace

Language::Language(std::string name, trace::Writer& writer)
    : name_(std::move(name)), writer_(writer) {}

Language::Event& Language::find(std::int32_t number) {
  const auto [entry, added] = events_.try_emplace(number);
  Event& event = entry->second;
  if (!added) return event;
  const auto* const known = std::ranges::find_if(built_in_events, [&](const BuiltIn& row) {
    return row.language == name_ && row.event == number;
  });
  event.built_in = known != built_in_events.end();
  // The .ptc labels an event with its language and number.
  event.name = fmt::format("{}.{}", domain_of(name_),
                           event.built_in ? known->name : name_ + std::to_string(number));
  if (event.built_in) {
    event.description = known->description;
    for (Words names(known->ints); !names.empty();) event.int_names.push_back(names.word());
  }
  return event;
}

trace::Writer::Type Language::type_of(Event& event, Form form) {
  for (const auto& [known, id] : event.types) {
    if (known == form) return id;
  }
  using enum trace::FieldType;
  trace::EventType type{.name = event.name, .description = std::string(event.description)};
  for (const std::string_view name : std::span(event.int_names).first(form.named)) {
    type.fields.push_back({std::string(name), i32, name == "bytes" ? "bytes" : ""});
  }
  if (form.ints) type.fields.push_back({.name = "ints", .type = i32, .array = true});
  if (form.entities) type.fields.push_back({.name = "entities", .type = i32, .array = true});
  if (form.text) type.fields.push_back({"text", string});
  return event.types.emplace_back(form, writer_.define(type)).second;
}

void Language::declare(std::int32_t event) {
  Event& found = find(event);
  type_of(found, {.named = static_cast<std::uint8_t>(found.int_names.size()),
                  .ints = !found.built_in,
                  .text = !found.built_in});
}

void Language::emit(const Output& output, const CoreRecord& record) {
  Event& event = find(record.event);
  const std::span<const std::int32_t> ints = record.ints;
  const std::size_t named = std::min(ints.size(), event.int_names.size());
  const Form form{static_cast<std::uint8_t>(named), !event.built_in || ints.size() > named,
                  !record.entities.empty(), record.text.has_value()};
  values_.assign(ints.begin(), ints.begin() + static_cast<std::ptrdiff_t>(named));
  if (form.ints) values_.emplace_back(ints.subspan(named));
  if (form.entities) values_.emplace_back(std::span<const std::int32_t>(record.entities));
  if (record.text) values_.emplace_back(*record.text);
  writer_.emit(output.stream, type_of(event, form), record.time, values_);
}

}  // namespace telltale::import::charm

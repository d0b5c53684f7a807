#include "report/print/event_printer.hpp"

#include "base/text.hpp"
#include "base/unique_names.hpp"
#include "base/units.hpp"

namespace telltale::cli {
namespace {

std::string json_string(std::string_view text) {
  std::string quoted;
  append_json_string(quoted, text);
  return quoted;
}

}  // namespace

void EventPrinter::print(const trace::Reader& reader, const trace::Event& event) {
  if (event.type() >= types_.size() || !types_[event.type()]) plan_type(reader, event.type());
  if (event.stream() >= streams_.size() || !streams_[event.stream()])
    plan_stream(reader, event.stream());
  const TypePlan& type = *types_[event.type()];
  const Phrase& stream = *streams_[event.stream()];
  LineBuffer& out = page_.out;
  if (json_) {
    out.put("{\"time\":");
    out.put_number(event.time());
    out.put(stream);
    out.put_number(event.sequence());
    if (type.span) {
      out.put(",\"duration\":");
      out.put_number(event.duration());
      out.put(event.open() ? ",\"open\":true" : ",\"open\":false");
    }
    out.put(type.heading);
  } else {
    out.put_seconds(event.time());
    out.put(stream);
    out.put(type.heading);
    if (type.span) {
      out.put(event.open() ? " (open for " : " (");
      out.put(format_duration(event.duration()));
      out.put(')');
    }
  }
  for (const FieldPlan& field : type.fields) {
    out.put(field.prefix);
    field.value.put(page_, reader, event);
  }
  if (json_) out.put("}}");
  out.end_line();
}

void EventPrinter::flush() {
  page_.out.write();
  flush_output();
}

void EventPrinter::plan_type(const trace::Reader& reader, trace::TypeId id) {
  if (id >= types_.size()) types_.resize(id + 1);
  const trace::EventType& type = reader.types()[id];
  TypePlan& plan = types_[id].emplace();
  plan.span = type.shape == trace::Shape::span;
  plan.heading = Phrase(json_ ? fmt::format(R"(,"type":{},"fields":{{)", json_string(type.name))
                              : styled(printable(type.name), Style::cyan));
  std::vector<std::string> names;
  names.reserve(type.fields.size());
  for (const trace::Field& field : type.fields) names.push_back(field.name);
  UniqueNames taken(names);
  for (const trace::Field& field : type.fields) {
    const char* comma = plan.fields.empty() ? "" : ",";
    const std::size_t index = plan.fields.size();
    if (json_) {
      const std::string label = ',' + json_string(taken.claim(field.name + "_label")) + ':';
      plan.fields.push_back({Phrase(comma + json_string(field.name) + ':'),
                             {type, index, model::FieldPrinter::Form::json, label}});
    } else {
      plan.fields.push_back({Phrase(' ' + styled(printable(field.name) + '=', Style::dim)),
                             {type, index, model::FieldPrinter::Form::text, ":"}});
    }
  }
}

void EventPrinter::plan_stream(const trace::Reader& reader, trace::StreamId id) {
  if (id >= streams_.size()) streams_.resize(id + 1);
  const trace::Stream& stream = reader.streams()[id];
  const std::string name = stream.name.empty() ? "" : ' ' + printable(stream.name);
  streams_[id].emplace(
      json_ ? fmt::format(R"(,"process":{},"stream":{},"sequence":)", stream.process, id)
            : ' ' + styled(fmt::format("[{}{}]", id, name), Style::green) + ' ');
}

}  // namespace telltale::cli

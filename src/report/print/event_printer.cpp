#include "report/print/event_printer.hpp"

#include <cmath>
#include <utility>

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
  if (json_) {
    out_.put("{\"time\":");
    out_.put_number(event.time());
    out_.put(stream);
    out_.put_number(event.sequence());
    if (type.span) {
      out_.put(",\"duration\":");
      out_.put_number(event.duration());
      out_.put(event.open() ? ",\"open\":true" : ",\"open\":false");
    }
    out_.put(type.heading);
  } else {
    out_.put_seconds(event.time());
    out_.put(stream);
    out_.put(type.heading);
    if (type.span) {
      out_.put(event.open() ? " (open for " : " (");
      out_.put(format_duration(event.duration()));
      out_.put(')');
    }
  }
  for (std::size_t i = 0; const FieldPlan& field : type.fields)
    put_field(reader, event, field, i++);
  if (json_) out_.put("}}");
  out_.end_line();
}

void EventPrinter::flush() {
  out_.write();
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
    plan.fields.push_back({Phrase(json_ ? comma + json_string(field.name) + ':'
                                        : ' ' + styled(printable(field.name) + '=', Style::dim)),
                           field.type, field.array, sql::EnumNames(field),
                           ',' + json_string(taken.claim(field.name + "_label")) + ':'});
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

template <class Number>
void EventPrinter::put_number(Number number) {
  if constexpr (std::is_floating_point_v<Number>) {
    if (json_ && !std::isfinite(number)) return out_.put("null");
  }
  out_.put_number(number);
}

void EventPrinter::put_field(const trace::Reader& reader, const trace::Event& event,
                             const FieldPlan& field, std::size_t index) {
  using trace::FieldType;
  out_.put(field.prefix);
  if (field.array) return put_array(field.type, event.bytes_at(index));
  if (field.type <= FieldType::u64) return put_number(event.unsigned_at(index));
  if (field.type <= FieldType::i64) return put_number(event.signed_at(index));
  if (field.type == FieldType::address)
    return put_address(reader, event, field, event.unsigned_at(index));
  put_uncommon_field(reader, event, field, index);
}

void EventPrinter::put_uncommon_field(const trace::Reader& reader, const trace::Event& event,
                                      const FieldPlan& field, std::size_t index) {
  using trace::FieldType;
  switch (field.type) {
    case FieldType::f32:
      return put_number(static_cast<float>(event.real_at(index)));
    case FieldType::f64:
      return put_number(event.real_at(index));
    case FieldType::boolean:
      return out_.put(event.unsigned_at(index) != 0 ? "true" : "false");
    case FieldType::enumeration:
      if (const auto name = field.names.find(event.signed_at(index))) {
        return json_ ? put_text(name) : out_.put(printable(*name));
      }
      return put_number(event.signed_at(index));
    case FieldType::symbol:
      return put_text(reader.symbol(event.process(), event.unsigned_at(index)));
    case FieldType::stack:
      return put_stack(reader, event.process(), event.unsigned_at(index));
    case FieldType::string:
      return put_text(event.bytes_at(index));
    default:
      escaped_ = json_ ? "\"" : "<";
      append_hex(escaped_, event.bytes_at(index));
      return out_.put(escaped_ += json_ ? '"' : '>');
  }
}

void EventPrinter::put_address(const trace::Reader& reader, const trace::Event& event,
                               const FieldPlan& field, std::uint64_t address) {
  if (json_) {
    out_.put_number(address);
  } else {
    out_.put("0x");
    out_.put_hex(address);
  }
  const auto label = reader.label(event, address);
  if (!label) return;
  out_.put(json_ ? std::string_view(field.label_prefix) : ":");
  put_text(label);
}

void EventPrinter::put_array(trace::FieldType type, std::string_view bytes) {
  out_.put('[');
  const char* separator = "";
  sql::for_each_element(type, bytes, [&](auto element) {
    out_.put(std::exchange(separator, ","));
    this->put_number(element);
  });
  out_.put(']');
}

void EventPrinter::put_stack(const trace::Reader& reader, trace::ProcessId process,
                             std::uint64_t id) {
  if (reader.stack(process, id) == nullptr) return put_text(std::nullopt);
  if (!symbolizer_) symbolizer_.emplace(reader);
  out_.put('[');
  for (const char* separator = ""; const auto* frame : symbolizer_->frames(process, id)) {
    out_.put(std::exchange(separator, ","));
    put_text(frame->text());
  }
  out_.put(']');
}

void EventPrinter::put_text(std::optional<std::string_view> text) {
  if (!text) return out_.put("null");
  escaped_.clear();
  (json_ ? append_json_string : append_quoted)(escaped_, *text);
  out_.put(escaped_);
}

}  // namespace telltale::cli

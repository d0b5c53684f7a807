#include "formats/imported.hpp"

#include <fmt/format.h>

#include "guest/format/bytes.hpp"
#include "model/coverage.hpp"

namespace telltale::test {
namespace {

std::string array_text(std::string_view bytes, bool wide) {
  std::vector<std::int64_t> numbers;
  for (std::size_t at = 0; at < bytes.size(); at += wide ? 8 : 4) {
    numbers.push_back(wide ? format::load<std::int64_t>(&bytes[at])
                           : format::load<std::int32_t>(&bytes[at]));
  }
  return fmt::format("[{}]", fmt::join(numbers, ","));
}

std::string value_text(const trace::Reader& reader, const trace::Event& event, std::size_t i) {
  using enum trace::FieldType;
  const trace::Field& field = reader.types()[event.type()].fields[i];
  if (field.array) return array_text(event.bytes_at(i), field.type == i64);
  if (field.type == string) return fmt::format("'{}'", event.bytes_at(i));
  if (field.type == bytes) return fmt::format("({} bytes)", event.bytes_at(i).size());
  if (field.type == f64) return fmt::format("{}", event.real_at(i));
  if (field.type == i32 || field.type == i64) return fmt::format("{}", event.signed_at(i));
  const std::uint64_t value = event.unsigned_at(i);
  if (field.type == symbol)
    return fmt::format("'{}'", reader.symbol(event.process(), value).value_or(""));
  const auto label = field.type == address ? reader.label(event, value) : std::nullopt;
  return label ? fmt::format("{}:{}", value, *label) : fmt::format("{}", value);
}

Json json_value(const trace::Reader& reader, const trace::Event& event, std::size_t i) {
  using enum trace::FieldType;
  const trace::FieldType type = reader.types()[event.type()].fields[i].type;
  const auto text_of = [&](std::uint64_t id) {
    return reader.symbol(event.process(), id).value_or("");
  };
  if (type == string) return event.bytes_at(i);
  if (type == f32 || type == f64) return event.real_at(i);
  if (type == symbol) return text_of(event.unsigned_at(i));
  if (type != stack) return event.signed_at(i);
  Json frames = Json::array();
  if (const trace::Stack* recorded = reader.stack(event.process(), event.unsigned_at(i))) {
    for (const std::uint64_t frame : recorded->frames) frames.push_back(text_of(frame));
  }
  return frames;
}

std::string event_text(const trace::Reader& reader, const trace::Event& event) {
  const trace::EventType& type = reader.types()[event.type()];
  std::string text = std::to_string(event.time());
  if (type.shape == trace::Shape::span) {
    text += fmt::format("+{}{}", event.duration(), event.open() ? "?" : "");
  }
  text += ' ' + type.name;
  for (std::size_t i = type.domain() == "mps" ? 1 : 0; i < type.fields.size(); ++i) {
    text += fmt::format(" {}={}", type.fields[i].name, value_text(reader, event, i));
  }
  return text;
}

}  // namespace

Imported::Imported(const std::string& path, const import::Options& options,
                   std::string_view format) {
  const TempFolder& folder = *folder_;
  trace::Writer writer(folder / "imported.tell");
  for (const import::Job& job : import::plan({{import::open_file(path)}}, format)) {
    job.run(options, writer);
  }
  writer.close();
  reader_ =
      std::make_shared<trace::Reader>(std::vector<trace::Input>{{folder / "imported.tell", path}});
  const trace::Reader& reader = *reader_;
  warnings = reader.warnings();
  totals = reader.totals();
  processes = reader.processes();
  streams = reader.streams();
}

Texts Imported::events(std::string_view prefix) const {
  Texts texts;
  for (auto cursor = reader_->events({}, trace::Order::stream);
       const trace::Event* event = cursor.next();) {
    if (reader_->types()[event->type()].name.starts_with(prefix)) {
      texts.push_back(event_text(*reader_, *event));
    }
  }
  return texts;
}

Json Imported::rows(std::string_view type) const {
  Json rows = Json::array();
  const std::vector<trace::TypeId> types = reader_->find_types(type);
  if (types.empty()) return rows;
  for (auto cursor = reader_->events({.types = types});
       const trace::Event* event = cursor.next();) {
    Json& row = rows.emplace_back();
    row["_time"] = event->time();
    row["_duration"] = event->duration();
    row["_open"] = event->open();
    row["_process"] = event->process();
    row["_stream"] = streams[event->stream()].name;
    for (std::size_t i = 0; const trace::Field& field : reader_->types()[event->type()].fields) {
      row[field.name] = json_value(*reader_, *event, i++);
    }
  }
  return rows;
}

Texts Imported::declarations() const {
  Texts texts;
  for (const trace::Process& process : processes) {
    for (const trace::Declaration& each : process.declarations) {
      texts.push_back(
          fmt::format("{} {}: {}", model::name_of(each.sort), each.subject, each.reason));
    }
  }
  return texts;
}

Json totals_by(const Json& rows, const std::function<std::string(const Json&)>& name_of) {
  Json totals = Json::object();
  for (const Json& row : rows) {
    const std::string name = name_of(row);
    if (name.empty() || row["_open"] == true) continue;
    Json& sum = *totals.emplace(name, Json::object()).first;
    const trace::Time duration = row["_duration"];
    sum["count"] = sum.value("count", 0) + 1;
    sum["total_ns"] = sum.value("total_ns", trace::Time{0}) + duration;
    sum["longest_ns"] = std::max(sum.value("longest_ns", trace::Time{0}), duration);
  }
  return totals;
}

Json totals_by(const Json& rows, const char* field) {
  return totals_by(rows, [&](const Json& row) { return row[field].get<std::string>(); });
}

Json totals_of(const Json& rows) {
  return totals_by(rows, [](const Json&) { return "all"; })["all"];
}

std::string refusal_of(const std::string& path, std::string_view format) {
  try {
    const Imported imported(path, {}, format);
    return {};
  } catch (const trace::Error& error) {
    return error.what();
  }
}

std::string with_crlf(std::string_view text) {
  std::string changed;
  for (const char letter : text) changed += letter == '\n' ? "\r\n" : std::string(1, letter);
  return changed;
}

}  // namespace telltale::test

#include "formats/imported.hpp"

#include <fmt/format.h>

#include "guest/format/bytes.hpp"
#include "support/files.hpp"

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
  const TempFolder folder;
  trace::Writer writer(folder / "imported.tell");
  for (const import::Job& job : import::plan({{import::open_file(path)}}, format)) {
    job.run(options, writer);
  }
  writer.close();
  const trace::Reader reader(std::vector<trace::Input>{{folder / "imported.tell", path}});
  for (auto cursor = reader.events({}, trace::Order::stream);
       const trace::Event* event = cursor.next();) {
    events_.emplace_back(reader.types()[event->type()].name, event_text(reader, *event));
  }
  warnings = reader.warnings();
  totals = reader.totals();
  processes = reader.processes();
  streams = reader.streams();
}

Texts Imported::events(std::string_view prefix) const {
  Texts texts;
  for (const auto& [type, text] : events_) {
    if (type.starts_with(prefix)) texts.push_back(text);
  }
  return texts;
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

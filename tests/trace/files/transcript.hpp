// A trace's events as lines of text, stream after stream.
#pragma once

#include <string>

#include "telltale/reader.hpp"

namespace telltale::test {

inline std::string hex_of(std::string_view bytes) {
  std::string hex;
  for (const char byte : bytes) {
    hex += "0123456789abcdef"[static_cast<std::uint8_t>(byte) >> 4];
    hex += "0123456789abcdef"[byte & 15];
  }
  return hex;
}

inline std::string value_text(const trace::Reader& reader, const trace::Event& event,
                              std::size_t index) {
  using trace::FieldType;
  const trace::Field& field = reader.types()[event.type()].fields[index];
  if (field.array || field.type == FieldType::bytes)
    return "[" + hex_of(event.bytes_at(index)) + "]";
  const std::uint64_t bits = event.unsigned_at(index);
  switch (field.type) {
    case FieldType::string:
      return "'" + std::string(event.bytes_at(index)) + "'";
    case FieldType::symbol:
      return "#" + std::string(reader.symbol(event.process(), bits).value_or(""));
    case FieldType::address:
      return std::to_string(bits) + "@" + std::string(reader.label(event, bits).value_or(""));
    case FieldType::f32:
    case FieldType::f64:
      return std::to_string(event.real_at(index));
    default:
      break;
  }
  const bool is_signed = (field.type >= FieldType::i8 && field.type <= FieldType::i64) ||
                         field.type == FieldType::enumeration;
  return is_signed ? std::to_string(event.signed_at(index)) : std::to_string(bits);
}

struct Transcript {
  std::vector<std::string> lines;  ///< Each is `STREAM TYPE [open] VALUE...`.
  std::vector<trace::Time> times;
  std::vector<trace::Time> durations;
};

inline Transcript transcribe(const trace::Reader& reader) {
  Transcript transcript;
  auto events = reader.events({}, trace::Order::stream);
  while (const trace::Event* event = events.next()) {
    const trace::EventType& type = reader.types()[event->type()];
    std::string line = reader.streams()[event->stream()].name + " " + type.name;
    if (event->open()) line += " open";
    for (std::size_t i = 0; i < type.fields.size(); ++i)
      line += " " + value_text(reader, *event, i);
    transcript.lines.push_back(line);
    transcript.times.push_back(event->time());
    transcript.durations.push_back(event->duration());
  }
  return transcript;
}

}  // namespace telltale::test

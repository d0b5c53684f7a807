#include "formats/common/field_text.hpp"

#include <fmt/format.h>

#include "guest/format/bytes.hpp"
#include "model/fields.hpp"

namespace telltale::exports {
namespace {

std::string array_text(trace::FieldType type, std::string_view bytes) {
  std::string text;
  sql::for_each_element(type, bytes, [&](auto element) {
    text += fmt::format("{}{}", text.empty() ? "" : ", ", element);
  });
  return "[" + text + "]";
}

}  // namespace

std::optional<std::string> field_text(const trace::Reader& reader, const trace::Event& event,
                                      std::size_t index) {
  using enum trace::FieldType;
  const trace::Field& field = reader.types()[event.type()].fields[index];
  if (field.array) return array_text(field.type, event.bytes_at(index));
  std::optional<std::string> text;
  switch (field.type) {
    case f32:
      return fmt::format("{}", static_cast<float>(event.real_at(index)));
    case f64:
      return fmt::format("{}", event.real_at(index));
    case boolean:
      return event.unsigned_at(index) != 0 ? "true" : "false";
    case address:
      return fmt::format("{:#x}", event.unsigned_at(index));
    case enumeration:
      text = sql::EnumNames(field).find(event.signed_at(index));
      return text ? text : std::to_string(event.signed_at(index));
    case symbol:
      return text = reader.symbol(event.process(), event.unsigned_at(index));
    case stack:
      return std::nullopt;
    case string:
      return text = event.bytes_at(index);
    case bytes:
      return fmt::format("{:02x}", fmt::join(format::as_bytes(event.bytes_at(index)), ""));
    case u64:
      return std::to_string(event.unsigned_at(index));
    default:
      return std::to_string(event.signed_at(index));
  }
}

}  // namespace telltale::exports

#include "formats/jfr/metadata.hpp"

#include <charconv>

#include "formats/common/output.hpp"

namespace telltale::import::jfr {
namespace {

constexpr int max_nesting = 16;
constexpr std::size_t max_values = 4096;

void append_utf8(std::string& out, std::uint32_t code) {
  const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out += static_cast<char>(more == 0 ? code : 0xff80 >> more | code >> 6 * more);
  for (int i = more - 1; i >= 0; --i) out += static_cast<char>(0x80 | (code >> 6 * i & 63));
}

std::string read_utf16(Bytes& in) {
  std::string text;
  std::uint32_t high = 0;
  for (std::uint64_t left = count(in); left > 0; --left) {
    const auto unit = static_cast<std::uint16_t>(number(in));
    if (unit >> 10 == 0x36) {
      high = unit - 0xd7c0;
    } else {
      append_utf8(text, unit >> 10 == 0x37 ? high << 10 | (unit & 1023) : unit);
    }
  }
  return text;
}

/// The metadata is a tree of these, like XML.
struct Element {
  std::string_view name;
  std::map<std::string_view, std::string_view> attributes = {};
  std::vector<Element> children = {};

  [[nodiscard]] std::string_view operator[](std::string_view key) const {
    const auto found = attributes.find(key);
    return found == attributes.end() ? std::string_view() : clipped(found->second);
  }
  [[nodiscard]] std::uint64_t id(std::string_view key) const {
    const std::string_view text = (*this)[key];
    std::uint64_t value = 0;
    std::from_chars(text.data(), text.data() + text.size(), value);
    return value;
  }
};

Element read_element(Bytes& in, const std::vector<std::string>& strings, int depth) {
  if (depth > max_nesting) throw Malformed("the metadata nests too deeply");
  const auto text = [&]() -> std::string_view {
    const std::uint64_t index = number(in);
    if (index >= strings.size()) throw Malformed("the metadata names a string that it lacks");
    return strings[index];
  };
  Element element{text()};
  for (std::uint64_t left = count(in); left > 0; --left) {
    const std::string_view key = text();
    element.attributes[key] = text();
  }
  for (std::uint64_t left = count(in); left > 0; --left) {
    element.children.push_back(read_element(in, strings, depth + 1));
  }
  return element;
}

Class::Sort sort_of(std::string_view name) {
  using enum Class::Sort;
  static const std::map<std::string_view, Class::Sort> sorts{
      {"boolean", boolean}, {"byte", i8},    {"char", u16},
      {"short", i16},       {"int", i32},    {"long", i64},
      {"float", f32},       {"double", f64}, {"java.lang.String", string}};
  const auto found = sorts.find(name);
  return found == sorts.end() ? compound : found->second;
}

const Class& class_of(const Element& element, const Classes& classes) {
  const auto found = classes.find(element.id("class"));
  if (found == classes.end()) throw Malformed("the metadata names a type that it lacks");
  return found->second;
}

Member member_of(const Element& field, const Classes& classes) {
  Member member{std::string(field["name"]), &class_of(field, classes),
                field["constantPool"] == "true", field.id("dimension") != 0};
  for (const Element& annotation : field.children) {
    const std::string& name = class_of(annotation, classes).name;
    if (name == "jdk.jfr.Unsigned") member.is_unsigned = true;
    if (name == "jdk.jfr.MemoryAddress") member.is_address = true;
    if (name == "jdk.jfr.Timespan") member.timespan = annotation["value"];
    if (name == "jdk.jfr.Timestamp") member.timestamp = annotation["value"];
    if (name == "jdk.jfr.DataAmount") member.amount = annotation["value"];
  }
  return member;
}

/// Bounds the work for each byte of a value: every class in place takes at least one.
void check_size(const Class& type, int depth, std::size_t& values) {
  if (depth > max_nesting || ++values > max_values) {
    throw Malformed("the metadata has a type that is too large or holds itself");
  }
  for (const Member& member : type.members) {
    if (member.is_key) continue;
    if (member.type->sort == Class::Sort::compound && member.type->members.empty()) {
      throw Malformed("the metadata has a field that holds nothing");
    }
    check_size(*member.type, depth + 1, values);
  }
}

}  // namespace

std::uint64_t count(Bytes& in) {
  const std::uint64_t value = number(in);
  if (value > in.rest().size()) throw Malformed("a count is larger than its record");
  return value;
}

StoredString read_string(Bytes& in) {
  enum Encoding : std::uint8_t { null, empty, constant, utf8, utf16, latin1 };
  StoredString stored;
  switch (in.byte()) {
    case null:
    case empty:
      return stored;
    case constant:
      return {{}, number(in)};
    case utf8:
      return {std::string(in.take(number(in)))};
    case utf16:
      return {read_utf16(in)};
    case latin1:
      for (const char letter : in.take(number(in))) {
        append_utf8(stored.text, static_cast<std::uint8_t>(letter));
      }
      return stored;
    default:
      throw Malformed("a string has an unknown encoding");
  }
}

Classes read_metadata(Bytes in) {
  for (int i = 0; i < 3; ++i) number(in);  // Its time, duration and id.
  std::vector<std::string> strings;
  for (std::uint64_t left = count(in); left > 0; --left) strings.push_back(read_string(in).text);
  const Element root = read_element(in, strings, 0);
  Classes classes;
  std::vector<const Element*> definitions;
  for (const Element& section : root.children) {
    for (const Element& element : section.children) {
      if (element.name != "class") continue;
      const Class type{.id = element.id("id"),
                       .name = std::string(element["name"]),
                       .sort = sort_of(element["name"]),
                       .is_event = element["superType"] == "jdk.jfr.Event"};
      if (classes.emplace(type.id, type).second) definitions.push_back(&element);
    }
  }
  for (const Element* definition : definitions) {
    Class& type = classes.at(definition->id("id"));
    for (const Element& child : definition->children) {
      if (child.name == "field") type.members.push_back(member_of(child, classes));
      if (child.name == "annotation" && class_of(child, classes).name == "jdk.jfr.Label") {
        type.label = child["value"];
      }
    }
  }
  for (const auto& [id, type] : classes) {
    std::size_t values = 0;
    check_size(type, 0, values);
  }
  return classes;
}

}  // namespace telltale::import::jfr

#include "formats/ctf/metadata.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/unique_names.hpp"
#include "base/utf8.hpp"

namespace telltale::exports::ctf {
namespace {

constexpr std::string_view preamble = R"(/* CTF 1.8 */

typealias integer {{ size = 8; align = 8; signed = false; }} := u8;
typealias integer {{ size = 16; align = 8; signed = false; }} := u16;
typealias integer {{ size = 32; align = 8; signed = false; }} := u32;
typealias integer {{ size = 64; align = 8; signed = false; }} := u64;
typealias integer {{ size = 8; align = 8; signed = true; }} := i8;
typealias integer {{ size = 16; align = 8; signed = true; }} := i16;
typealias integer {{ size = 32; align = 8; signed = true; }} := i32;
typealias integer {{ size = 64; align = 8; signed = true; }} := i64;
typealias integer {{ size = 8; align = 8; signed = false; base = 16; }} := x8;
typealias integer {{ size = 64; align = 8; signed = false; base = 16; }} := x64;
typealias floating_point {{ exp_dig = 8; mant_dig = 24; align = 8; }} := f32;
typealias floating_point {{ exp_dig = 11; mant_dig = 53; align = 8; }} := f64;

trace {{
  major = 1;
  minor = 8;
  byte_order = le;
  packet.header := struct {{ u32 magic; }};
}};

env {{
  tracer_name = "telltale";
}};

clock {{
  name = trace_time;
  freq = 1000000000;
  offset_s = {};
  offset = {};
  absolute = {};
}};

typealias integer {{ size = 64; align = 8; signed = false; map = clock.trace_time.value; }} := stamp;

stream {{
  packet.context := struct {{
    stamp timestamp_begin;
    stamp timestamp_end;
    u64 content_size;
    u64 packet_size;
    u64 events_discarded;
  }};
  event.header := struct {{ u32 id; stamp timestamp; }};
  event.context := struct {{ u32 _process; u32 _stream; i32 _vpid; i32 _vtid; }};
}};
)";

/// Readers print these names as they are, so a control character is spelt out.
std::string literal(std::string_view text) {
  std::string quoted = "\"";
  while (!text.empty()) {
    const auto [code, size] = utf8::first_character(text);
    if (size == 0) {
      quoted += utf8::replacement;
    } else if (code < 0x20 || (code >= 0x7f && code < 0xa0)) {
      quoted += fmt::format("\\\\x{:02x}", static_cast<unsigned>(code));
    } else {
      quoted.append(code == '"' || code == '\\' ? "\\" : "").append(text.substr(0, size));
    }
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return quoted + '"';
}

std::string identifier(std::string name) {
  const auto foreign = [](unsigned char c) { return c >= 0x80 || std::isalnum(c) == 0; };
  std::ranges::replace_if(name, foreign, '_');
  return name.empty() ? "field" : name;
}

std::string element_type(const trace::Field& field) {
  static constexpr std::array names{"u8",  "u16",    "u32",    "u64",    "i8", "i16",
                                    "i32", "i64",    "f32",    "f64",    "u8", "x64",
                                    "i64", "string", "string", "string", "x8"};
  if (field.type != trace::FieldType::enumeration || field.enumerators.empty()) {
    return names.at(static_cast<std::size_t>(field.type) - TELLTALE_U8);
  }
  std::string type = "enum : i64 {";
  for (const auto& [value, name] : field.enumerators)
    type += fmt::format(" {} = {},", literal(name), value);
  return type + " }";
}

/// Readers take one underscore off each name, so with one in front none can be a keyword.
std::string field_list(const trace::EventType& type, bool labels) {
  std::vector<std::string> names;
  names.reserve(type.fields.size());
  for (const trace::Field& field : type.fields) names.push_back(identifier(field.name));
  UniqueNames taken(names);
  std::string list;
  for (std::size_t i = 0; const trace::Field& field : type.fields) {
    const std::string& name = names[i++];
    if (field.array || field.type == trace::FieldType::bytes ||
        field.type == trace::FieldType::stack) {
      list += fmt::format("    u32 _{2};\n    {0} _{1}[_{2}];\n", element_type(field), name,
                          taken.claim(name + "_length"));
    } else {
      list += fmt::format("    {} _{};\n", element_type(field), name);
    }
    if (labels && field.type == trace::FieldType::address) {
      list += fmt::format("    string _{};\n", taken.claim(name + "_label"));
    }
  }
  return list;
}

}  // namespace

bool has_labels(const trace::Reader& reader) {
  for (trace::ProcessId id = 0; id < reader.processes().size(); ++id) {
    if (reader.has_labels(id)) return true;
  }
  return false;
}

std::string metadata(const trace::Reader& reader, trace::Time origin) {
  constexpr std::int64_t second = 1'000'000'000;
  const auto dated = std::ranges::find_if(reader.processes(), &trace::Process::wall_start);
  const bool absolute = dated != reader.processes().end();
  const __int128_t offset = origin + (absolute ? __int128_t{dated->wall_start} - dated->start : 0);
  const auto rest = static_cast<std::int64_t>((offset % second + second) % second);
  std::string text =
      fmt::format(preamble, static_cast<std::int64_t>((offset - rest) / second), rest, absolute);

  const bool labels = has_labels(reader);
  for (trace::TypeId id = 0; const trace::EventType& type : reader.types()) {
    text += fmt::format("\nevent {{\n  name = {};\n  id = {};\n", literal(type.name), id++);
    if (type.shape == trace::Shape::span)
      text += "  context := struct { u64 _duration; u8 _open; };\n";
    if (!type.fields.empty())
      text += "  fields := struct {\n" + field_list(type, labels) + "  };\n";
    text += "};\n";
  }
  return text;
}

}  // namespace telltale::exports::ctf

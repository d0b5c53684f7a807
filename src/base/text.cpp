#include "base/text.hpp"

#include <fmt/format.h>

#include <cstdint>
#include <iterator>

#include "base/utf8.hpp"

namespace telltale {
inline namespace base {
namespace {

enum class Dialect : std::uint8_t { bare, quoted, json };

bool steers_terminal(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

void append_escape(std::string& out, char32_t code, Dialect dialect) {
  constexpr std::string_view plain = "\n\r\t\"\\";
  const std::size_t known = code < 0x80 ? plain.find(static_cast<char>(code)) : std::string::npos;
  if (known != std::string::npos) {
    out += '\\';
    out += "nrt\"\\"[known];
  } else if (code < 0x80 && dialect != Dialect::json) {
    fmt::format_to(std::back_inserter(out), "\\x{:02x}", std::uint32_t{code});
  } else {
    fmt::format_to(std::back_inserter(out), "\\u{:04x}", std::uint32_t{code});
  }
}

void append_escaped(std::string& out, std::string_view text, Dialect dialect) {
  std::size_t copied = 0;
  for (std::size_t at = 0; at < text.size();) {
    const auto [code, size] = utf8::first_character(text.substr(at));
    const bool delimits = dialect != Dialect::bare && (code == '"' || code == '\\');
    if (size != 0 && !delimits && !steers_terminal(code)) {
      at += size;
      continue;
    }
    out.append(text.substr(copied, at - copied));
    if (size != 0) {
      append_escape(out, code, dialect);
    } else if (dialect == Dialect::json) {
      out += utf8::replacement;
    } else {
      append_hex(out.append("\\x"), text.substr(at, 1));
    }
    at += size != 0 ? size : 1;
    copied = at;
  }
  out.append(text.substr(copied));
}

}  // namespace

std::string printable(std::string_view text) {
  std::string out;
  append_escaped(out, text, Dialect::bare);
  return out;
}

void append_quoted(std::string& out, std::string_view text) {
  append_escaped(out += '"', text, Dialect::quoted);
  out += '"';
}

void append_json_string(std::string& out, std::string_view text) {
  append_escaped(out += '"', text, Dialect::json);
  out += '"';
}

void append_hex(std::string& out, std::string_view bytes) {
  for (const char byte : bytes) {
    fmt::format_to(std::back_inserter(out), "{:02x}", static_cast<unsigned char>(byte));
  }
}

std::string folded(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::size_t display_width(std::string_view text) {
  // fmt pads by display width, and has no public function that just measures it.
  const std::size_t room = 2 * text.size();
  return room - (fmt::formatted_size("{:<{}}", text, room) - text.size());
}

}  // namespace base
}  // namespace telltale

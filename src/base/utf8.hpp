// Inputs hold arbitrary bytes where SQL, JSON and terminals want UTF-8.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace telltale::utf8 {

inline constexpr std::string_view replacement = "\xef\xbf\xbd";

struct Character {
  char32_t code = 0;
  std::size_t size = 0;  ///< In bytes; 0 if the text does not start with a well-formed character.
};

/// `text` must not be empty.
constexpr Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1};
  if (lead < 0xc2 || lead > 0xf4) return {};
  const std::size_t size = 2 + (lead >= 0xe0 ? 1 : 0) + (lead >= 0xf0 ? 1 : 0);
  if (text.size() < size) return {};
  char32_t code = lead & (0x7fU >> size);
  for (std::size_t i = 1; i < size; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if ((next & 0xc0) != 0x80) return {};
    code = code << 6 | (next & 0x3fU);
  }
  const bool overlong = (size == 3 && code < 0x800) || (size == 4 && code < 0x10000);
  if (overlong || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) return {};
  return {code, size};
}

/// `text` itself if it is UTF-8; otherwise a copy in `storage` with U+FFFD for each stray byte.
inline std::string_view repaired(std::string_view text, std::string& storage) {
  storage.clear();
  std::size_t copied = 0;
  for (std::size_t at = 0; at < text.size();) {
    if (const std::size_t size = first_character(text.substr(at)).size; size != 0) {
      at += size;
    } else {
      storage.append(text.substr(copied, at - copied)).append(replacement);
      copied = ++at;
    }
  }
  if (copied == 0) return text;
  return storage.append(text.substr(copied));
}

}  // namespace telltale::utf8

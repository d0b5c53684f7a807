// Text that is not our own is arbitrary bytes. These keep it text wherever it is shown.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace telltale {
inline namespace base {

/// One line that cannot steer a terminal: control characters, direction overrides and bytes that
/// are not UTF-8 become escapes such as \n, \x1b and \u202e.
std::string printable(std::string_view text);
/// As `printable`, in double quotes, with quotes and backslashes escaped too.
void append_quoted(std::string& out, std::string_view text);
/// A JSON string, as harmless on a terminal. Bytes that are not UTF-8 become U+FFFD.
void append_json_string(std::string& out, std::string_view text);
void append_hex(std::string& out, std::string_view bytes);

/// With its ASCII letters in lower case.
std::string folded(std::string_view text);

/// The columns that printable text takes on a terminal.
std::size_t display_width(std::string_view text);

}  // namespace base
}  // namespace telltale

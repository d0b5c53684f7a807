// A text file's lines, whatever ends them, with the positions that messages need.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "formats/common/input/source.hpp"

namespace telltale::import {

constexpr std::size_t max_line_size = std::size_t{8} << 20;

/// `text` without a UTF-8 byte order mark.
constexpr std::string_view without_mark(std::string_view text) {
  return text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

/// Throws `trace::Error` if `text`, the start of the file `name`, has lines that end in CR alone.
void refuse_bare_returns(const std::string& name, std::string_view text);

class Lines {
 public:
  explicit Lines(const File& file, Wait wait = {});

  /// Moves to the next line; false at the end. Throws `trace::Error` for one that is too long.
  bool next() {
    source_.consume(taken_);
    std::string_view window = source_.peek(0);
    std::size_t size = window.find('\n');
    if (size == std::string_view::npos) [[unlikely]] {
      size = read_to_newline(window);
    }
    terminated_ = size < window.size();
    taken_ = size + (terminated_ ? 1 : 0);
    if (taken_ == 0) return false;
    carriage_return_ = size > 0 && window[size - 1] == '\r';
    text_ = {window.data(), size - (carriage_return_ ? 1 : 0)};
    ++number_;
    return true;
  }

  /// Without its LF or CRLF. Valid until `next`.
  [[nodiscard]] std::string_view text() const { return text_; }
  /// From 1.
  [[nodiscard]] std::uint64_t number() const { return number_; }
  /// Of the line's first byte.
  [[nodiscard]] std::uint64_t offset() const { return source_.offset(); }
  /// False for a last line with no newline, which may be whole or cut short.
  [[nodiscard]] bool terminated() const { return terminated_; }
  [[nodiscard]] bool had_carriage_return() const { return carriage_return_; }
  /// `FILE: line N`, to start a message with.
  [[nodiscard]] std::string where() const;
  [[nodiscard]] const Source& source() const { return source_; }

 private:
  /// Widens `window` until it holds a newline or all that is left, and returns the line's size.
  std::size_t read_to_newline(std::string_view& window);

  Source source_;
  std::string_view text_;
  std::size_t taken_ = 0;
  std::uint64_t number_ = 0;
  bool terminated_ = true;
  bool carriage_return_ = false;
};

}  // namespace telltale::import

// Takes a line apart from the left. Words are separated by spaces and tabs.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <limits>
#include <string_view>

namespace telltale::import {

constexpr bool is_blank(char letter) { return letter == ' ' || letter == '\t' || letter == '\r'; }

constexpr std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// Takes the first line off `text` and returns it without its LF.
constexpr std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

/// A function that reads a number returns false, and takes nothing, unless the next word is wholly
/// a number that fits.
class Words {
 public:
  explicit Words(std::string_view line) : next_(line.data()), end_(line.data() + line.size()) {}

  /// Empty at the end of the line.
  std::string_view word() {
    const char* const first = next_ = start();
    while (!ends_word(next_)) ++next_;
    return {first, next_};
  }
  [[nodiscard]] bool empty() const { return start() == end_; }
  /// How many are left.
  [[nodiscard]] std::size_t count() const {
    std::size_t words = 0;
    for (Words ahead = *this; !ahead.word().empty();) ++words;
    return words;
  }
  /// All that follows the last word taken, blanks included.
  [[nodiscard]] std::string_view rest() const { return {next_, end_}; }

  template <std::integral T>
  [[gnu::always_inline]] bool decimal(T& value) {
    const char* const first = start();
    // Nearly every number is short and has no sign; from_chars takes the others.
    const char* last = first;
    std::uint64_t sum = 0;
    for (; last != end_ && static_cast<unsigned char>(*last - '0') < 10; ++last) {
      sum = sum * 10 + static_cast<unsigned char>(*last - '0');
    }
    if (last == first || last - first > std::numeric_limits<T>::digits10) [[unlikely]] {
      return convert(first, value);
    }
    value = static_cast<T>(sum);
    return finish_word(last);
  }

  /// In either case, with no prefix.
  bool hex(std::uint64_t& value) {
    const char* const first = start();
    const char* last = first;
    std::uint64_t sum = 0;
    for (; last != end_ && hex_digit(*last) < 16; ++last) sum = sum << 4 | hex_digit(*last);
    value = sum;
    return last != first && last - first <= 16 && finish_word(last);
  }

  bool real(double& value) { return convert(start(), value); }

 private:
  static std::uint8_t hex_digit(char letter) {
    static constexpr auto digits = [] {
      std::array<std::uint8_t, 256> table{};
      table.fill(16);
      for (std::uint8_t i = 0; i < 10; ++i) table['0' + i] = i;
      for (std::uint8_t i = 0; i < 6; ++i) table['a' + i] = table['A' + i] = 10 + i;
      return table;
    }();
    return digits[static_cast<unsigned char>(letter)];
  }
  [[nodiscard]] const char* start() const {
    const char* first = next_;
    while (first != end_ && is_blank(*first)) ++first;
    return first;
  }
  [[nodiscard]] bool ends_word(const char* place) const {
    return place == end_ || is_blank(*place);
  }
  bool finish_word(const char* last) {
    if (!ends_word(last)) return false;
    next_ = last;
    return true;
  }
  template <class T>
  bool convert(const char* first, T& value) {
    const auto [last, error] = from_chars(first, end_, value);
    return error == std::errc{} && finish_word(last);
  }
  /// Out of line, since `decimal` is inlined many times over.
  template <class T>
  [[gnu::noinline]] static std::from_chars_result from_chars(const char* first, const char* end,
                                                             T& value) {
    return std::from_chars(first, end, value);
  }

  const char* next_;
  const char* end_;
};

}  // namespace telltale::import

// Text built in place, for code that may run in a signal handler or inside malloc.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <string_view>

namespace telltale::ring {

/// Always ends in a NUL. What does not fit is cut, and `overflowed` says so.
template <std::size_t Capacity>
class Text {
 public:
  constexpr Text() = default;
  template <class... Parts>
  static Text of(const Parts&... parts) {
    Text text;
    text.add(parts...);
    return text;
  }

  template <class... Parts>
  Text& add(const Parts&... parts) {
    (append(parts), ...);
    return *this;
  }
  Text& add_digits(std::uint64_t number, unsigned base, std::size_t min_digits) {
    std::array<char, 64> digits{};
    std::size_t count = 0;
    for (; (number != 0 || count < min_digits) && count < digits.size(); number /= base) {
      digits[count++] = "0123456789abcdef"[number % base];
    }
    while (count != 0) append(digits[--count]);
    return *this;
  }
  void clear() {
    size_ = 0;
    characters_[0] = '\0';
    overflowed_ = false;
  }

  [[nodiscard]] const char* c_str() const { return characters_.data(); }
  [[nodiscard]] std::string_view view() const { return {characters_.data(), size_}; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] bool overflowed() const { return overflowed_; }

 private:
  void append(std::string_view part) {
    const std::size_t taken = std::min(part.size(), Capacity - 1 - size_);
    overflowed_ = overflowed_ || taken < part.size();
    std::copy_n(part.data(), taken, characters_.data() + size_);
    size_ += taken;
    characters_[size_] = '\0';
  }
  void append(char character) { append(std::string_view(&character, 1)); }
  template <std::integral Number>
  void append(Number number) {
    const bool negative = std::signed_integral<Number> && static_cast<std::int64_t>(number) < 0;
    if (negative) append('-');
    const auto bits = static_cast<std::uint64_t>(number);
    add_digits(negative ? 0 - bits : bits, 10, 1);
  }

  std::array<char, Capacity> characters_{};
  std::size_t size_ = 0;
  bool overflowed_ = false;
};

/// Shorter than PATH_MAX, because several may be on a signal stack at once.
using Path = Text<1024>;

// std::string_view::substr can throw, which would tie the recorder to the C++ runtime.
constexpr std::string_view before(std::string_view text, std::size_t end) {
  return {text.data(), std::min(end, text.size())};
}
constexpr std::string_view from(std::string_view text, std::size_t start) {
  text.remove_prefix(std::min(start, text.size()));
  return text;
}

}  // namespace telltale::ring

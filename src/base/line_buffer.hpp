// Output gathered in large pieces: `print`'s inner loop.
//
// Integers are formatted eight digits at a time in a register, with no branch on their length,
// which for sizes and ids cannot be predicted. With std::to_chars they took half of the time.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "base/output.hpp"

namespace telltale {
inline namespace base {

/// Text that many lines repeat, padded so that a short one is copied with a fixed-size move.
class Phrase {
 public:
  static constexpr std::size_t short_size = 32;

  Phrase() : Phrase("") {}
  explicit Phrase(const std::string& text)
      : padded_(text + std::string(short_size, '\0')), size_(text.size()) {}

  [[nodiscard]] std::string_view view() const { return {padded_.data(), size_}; }

 private:
  std::string padded_;
  std::size_t size_;
};

class LineBuffer {
 public:
  LineBuffer() { grow(0); }
  LineBuffer(const LineBuffer&) = delete;
  LineBuffer& operator=(const LineBuffer&) = delete;

  void put(char character) {
    *room(1) = character;
    ++next_;
  }
  void put(std::string_view text) { put_prefix(text.data(), text.size(), text.size()); }
  void put(const Phrase& phrase) {
    const std::string_view text = phrase.view();
    if (text.size() > Phrase::short_size) return put(text);
    put_prefix(text.data(), Phrase::short_size, text.size());
  }

  void put_number(std::floating_point auto number) {
    constexpr std::size_t longest = 32;
    char* start = room(longest);
    next_ = std::to_chars(start, start + longest, number).ptr;
  }
  void put_number(std::signed_integral auto number) { put_number(put_sign(number)); }
  void put_number(std::unsigned_integral auto number) {
    const std::uint64_t wide = number;
    if (wide < four_places) return put_short_number(static_cast<std::uint32_t>(wide));
    put_long_number(wide);
  }
  void put_hex(std::uint64_t number) {
    const std::size_t length = (static_cast<std::size_t>(std::bit_width(number | 1)) + 3) / 4;
    if (length > 8) put_digits(hex_digits(number >> 32), length - 8);
    put_digits(hex_digits(number & 0xffffffff), std::min<std::size_t>(length, 8));
  }
  /// Nanoseconds as seconds, with all nine decimals.
  void put_seconds(std::int64_t time) {
    const std::uint64_t magnitude = put_sign(time);
    const std::uint64_t tenths = magnitude / eight_places;
    put_number(tenths / 10);
    const std::array point{'.', static_cast<char>('0' + tenths % 10)};
    put({point.data(), point.size()});
    put_digits(decimal_digits(magnitude % eight_places), 8);
  }

  [[nodiscard]] std::string_view view() const { return {characters_.data(), size()}; }
  /// These two go to standard output.
  void end_line() {
    put('\n');
    if (size() >= piece_size) write();
  }
  void write() {
    write_output(view());
    next_ = characters_.data();
  }

 private:
  static constexpr std::size_t piece_size = std::size_t{64} << 10;
  static constexpr std::uint32_t four_places = 10'000;
  static constexpr std::uint64_t eight_places = 100'000'000;
  static constexpr std::uint64_t each_byte = 0x0101010101010101;
  static_assert(std::endian::native == std::endian::little);

  // These two give one digit in each byte, the most significant in the lowest.
  static std::uint64_t decimal_digits(std::uint64_t number) {
    const std::uint64_t fours = number / 10000 | number % 10000 << 32;
    const std::uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007f;  // Each lane / 100.
    const std::uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    const std::uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000f;  // Each lane / 10.
    return tens | (twos - 10 * tens) << 8;
  }
  static std::uint64_t hex_digits(std::uint64_t number) {
    number = (number | number << 16) & 0x0000ffff0000ffff;
    number = (number | number << 8) & 0x00ff00ff00ff00ff;
    number = (number | number << 4) & 0x0f0f0f0f0f0f0f0f;
    const std::uint64_t letters = (number + 6 * each_byte) >> 4 & each_byte;
    return __builtin_bswap64(number + ('a' - '9' - 1) * letters);
  }

  // Taken from the number and not its digits, so that the next store need not wait for those.
  static std::size_t decimal_length(std::uint64_t number) {
    static constexpr std::array<std::uint32_t, 9> powers{
        0, 10, 100, 1'000, 10'000, 100'000, 1'000'000, 10'000'000, eight_places};
    const auto guess =
        static_cast<std::size_t>(std::bit_width(number | 1)) * 1233 >> 12;  // log10(2)
    return guess + (number >= powers[guess] ? 1 : 0);
  }

  /// The last `count` of them.
  void put_digits(std::uint64_t digits, std::size_t count) {
    const std::uint64_t text = (digits + '0' * each_byte) >> 8 * (8 - count);
    put_prefix(&text, sizeof text, count);
  }
  [[gnu::always_inline]] void put_short_number(std::uint32_t number) {
    const std::uint32_t twos = number / 100 | number % 100 << 16;
    const std::uint32_t tens = twos * 103 >> 10 & 0x000f000f;
    const int length = 1 + int{number >= 10} + int{number >= 100} + int{number >= 1000};
    put_digits(std::uint64_t{tens | (twos - 10 * tens) << 8} << 32,
               static_cast<std::size_t>(length));
  }
  void put_long_number(std::uint64_t number) {
    if (number < eight_places) return put_digits(decimal_digits(number), decimal_length(number));
    put_number(number / eight_places);
    put_digits(decimal_digits(number % eight_places), 8);
  }
  /// Returns the magnitude.
  std::uint64_t put_sign(std::int64_t number) {
    if (number >= 0) return static_cast<std::uint64_t>(number);
    put('-');
    return 0 - static_cast<std::uint64_t>(number);
  }

  void put_prefix(const void* bytes, std::size_t copied, std::size_t kept) {
    char* start = room(copied);
    if (copied != 0) std::memcpy(start, bytes, copied);
    next_ = start + kept;
  }
  char* room(std::size_t wanted) {
    if (static_cast<std::size_t>(end_ - next_) < wanted) [[unlikely]]
      grow(wanted);
    return next_;
  }
  [[gnu::noinline]] void grow(std::size_t wanted) {
    const std::size_t used = size();
    characters_.resize(2 * (used + wanted) + Phrase::short_size);
    next_ = characters_.data() + used;
    end_ = characters_.data() + characters_.size();
  }
  [[nodiscard]] std::size_t size() const {
    return static_cast<std::size_t>(next_ - characters_.data());
  }

  std::vector<char> characters_;
  char* next_ = nullptr;
  char* end_ = nullptr;
};

}  // namespace base
}  // namespace telltale

// Output gathered in large pieces, with numbers formatted in place: `print`'s inner loop.
#pragma once

#include <charconv>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "cli/output.hpp"

namespace telltale::cli {

class LineBuffer {
 public:
  void put(char character) {
    *room(1) = character;
    ++size_;
  }
  void put(std::string_view text) {
    std::memcpy(room(text.size()), text.data(), text.size());
    size_ += text.size();
  }
  /// Takes what std::to_chars takes.
  template <class Number, class... Format>
  void put_number(Number number, Format... format) {
    char* start = room(longest_number);
    size_ += std::to_chars(start, start + longest_number, number, format...).ptr - start;
  }
  /// Nanoseconds as seconds, with all nine decimals.
  void put_seconds(std::int64_t time) {
    constexpr std::uint64_t second = 1'000'000'000;
    auto magnitude = static_cast<std::uint64_t>(time);
    if (time < 0) {
      put('-');
      magnitude = 0 - magnitude;
    }
    put_number(magnitude / second);
    // The leading 1 keeps the zeros, and then gives way to the point.
    put_number(static_cast<std::uint32_t>(second + magnitude % second));
    characters_[size_ - 10] = '.';
  }

  void end_line() {
    put('\n');
    if (size_ >= piece_size) write();
  }
  void write() {
    write_output({characters_.data(), size_});
    size_ = 0;
  }

 private:
  static constexpr std::size_t piece_size = std::size_t{64} << 10;
  static constexpr std::size_t longest_number = 32;

  char* room(std::size_t size) {
    if (characters_.size() - size_ < size) [[unlikely]] {
      characters_.resize(2 * (size_ + size));
    }
    return characters_.data() + size_;
  }

  std::vector<char> characters_ = std::vector<char>(2 * piece_size);
  std::size_t size_ = 0;
};

}  // namespace telltale::cli

// Takes a binary record apart from the left.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string_view>

namespace telltale::import {

/// What is wrong with one record. The importer adds its place and goes on to the next.
class Malformed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Every function throws `Malformed` rather than read past the end.
class Bytes {
 public:
  explicit Bytes(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] bool empty() const { return rest_.empty(); }

  std::string_view take(std::uint64_t size) {
    if (size > rest_.size()) throw Malformed("a record is cut short");
    const std::string_view taken(rest_.data(), size);
    rest_.remove_prefix(size);
    return taken;
  }
  std::uint8_t byte() { return static_cast<std::uint8_t>(take(1)[0]); }
  std::uint64_t big_endian(std::size_t size) {
    std::uint64_t value = 0;
    for (const char each : take(size)) value = value << 8 | static_cast<std::uint8_t>(each);
    return value;
  }

  /// Groups of 7 bits, the lowest first. The byte after `groups` of them is taken whole: LEB128
  /// has 9 for 64 bits, and Java 8.
  template <int groups = 9>
  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 7 * groups; shift += 7) {
      const std::uint64_t next = byte();
      value |= (next & 127) << shift;
      if (next < 128) return value;
    }
    return value | std::uint64_t{byte()} << 7 * groups;
  }

 private:
  std::string_view rest_;
};

}  // namespace telltale::import

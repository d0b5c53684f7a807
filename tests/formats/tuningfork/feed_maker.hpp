// Writes TuningFork feeds, for tests and benchmarks.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace telltale::test::feed {

inline std::string i32(std::int64_t value) {
  std::string bytes;
  for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(value >> shift);
  return bytes;
}
inline std::string i64(std::int64_t value) { return i32(value >> 32) + i32(value); }
inline std::string f64(double value) { return i64(std::bit_cast<std::int64_t>(value)); }
inline std::string str(std::string_view text) { return i32(std::ssize(text)) + std::string(text); }

inline std::string header(int major = 1, int minor = 4) {
  return i32(0xcafefeed) + i32(0x2bad4dfb) + i32(major) + i32(minor) + i32(0);
}

inline std::string chunk(int kind, const std::string& body) {
  return i32(0xdeadbeef) + i32(0xcafebabe) + i32(std::ssize(body)) + i32(kind) + body;
}

inline std::string property(std::string_view key, std::string_view value) {
  return chunk(1, i32(1) + str(key) + str(value));
}

inline std::string feedlet(int id, std::string_view name) {
  return chunk(2, i32(2) + i32(1) + i32(id) + i32(3) + i32(id) + str("name") + str(name));
}

/// `counts` are those of its ints, longs, doubles and strings.
inline std::string type(int id, std::string_view name, std::array<int, 4> counts = {},
                        std::initializer_list<std::string_view> attributes = {}) {
  std::string body = i32(1) + i32(id) + str(name) + str("");
  for (const int count : counts) body += i32(count);
  for (const std::string_view attribute : attributes) body += str(attribute) + str("");
  return chunk(4, body);
}

inline std::string event(std::int64_t ticks, int type, const std::string& values = "") {
  return i64(ticks) + i32(type) + values;
}

inline std::string events(int feedlet, int sequence, const std::string& body) {
  return chunk(5, i32(feedlet) + i32(sequence) + body);
}

}  // namespace telltale::test::feed

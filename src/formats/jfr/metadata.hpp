// The types that one chunk of a flight recording defines. No id or layout is known beforehand.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/common/input/bytes.hpp"

namespace telltale::import::jfr {

inline std::uint64_t number(Bytes& in) { return in.varint<8>(); }
/// A number of things that follow, each of a byte or more.
std::uint64_t count(Bytes& in);

/// A string is stored in place, or as the key of a constant.
struct StoredString {
  std::string text;
  std::optional<std::uint64_t> key = {};
};
StoredString read_string(Bytes& in);

struct Class;

struct Member {
  std::string name;
  const Class* type = nullptr;  ///< Never null.
  bool is_key = false;          ///< Of a constant of that type.
  bool is_array = false;
  bool is_unsigned = false;
  bool is_address = false;
  std::string timespan = {};  ///< These three are units, such as TICKS or BYTES, or empty.
  std::string timestamp = {};
  std::string amount = {};
};

struct Class {
  enum class Sort : std::uint8_t { compound, boolean, i8, u16, i16, i32, i64, f32, f64, string };

  std::uint64_t id = 0;
  std::string name;
  std::string label = {};
  Sort sort = Sort::compound;
  bool is_event = false;
  std::vector<Member> members = {};
};

/// By id. No class holds itself but by a key, and none is empty where it is held.
using Classes = std::map<std::uint64_t, Class>;

/// From the metadata record, after its size and type. Throws `Malformed`.
Classes read_metadata(Bytes in);

}  // namespace telltale::import::jfr

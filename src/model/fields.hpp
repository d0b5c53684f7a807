// What field values mean, for SQL and `print` alike.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "telltale/reader.hpp"

namespace telltale::model {

class EnumNames {
 public:
  explicit EnumNames(const trace::Field& field)
      : names_(field.enumerators.begin(), field.enumerators.end()) {}

  [[nodiscard]] std::optional<std::string_view> find(std::int64_t value) const {
    const auto found = names_.find(value);
    if (found == names_.end()) return std::nullopt;
    return found->second;
  }

 private:
  std::unordered_map<std::int64_t, std::string> names_;
};

/// Calls `visit` with each element of an array field, as its own C++ type.
template <class Visit>
void for_each_element(trace::FieldType type, std::string_view bytes, Visit&& visit) {
  const auto each = [&](auto element) {
    for (std::size_t at = 0; at + sizeof element <= bytes.size(); at += sizeof element) {
      std::memcpy(&element, bytes.data() + at, sizeof element);
      visit(element);
    }
  };
  // clang-format off
  switch (type) {
    case trace::FieldType::u8: return each(std::uint8_t{});
    case trace::FieldType::u16: return each(std::uint16_t{});
    case trace::FieldType::u32: return each(std::uint32_t{});
    case trace::FieldType::i8: return each(std::int8_t{});
    case trace::FieldType::i16: return each(std::int16_t{});
    case trace::FieldType::i32: return each(std::int32_t{});
    case trace::FieldType::i64: return each(std::int64_t{});
    case trace::FieldType::f32: return each(float{});
    case trace::FieldType::f64: return each(double{});
    default: return each(std::uint64_t{});
  }
  // clang-format on
}

/// The rule of `trace::Filter`, for what does not come through one.
constexpr bool overlaps(trace::Time start, trace::Time duration, trace::Time from, trace::Time to) {
  return start < to && (start >= from || __int128_t{start} + duration > from);
}

std::string_view name_of(trace::Shape shape);
std::string_view name_of(trace::Ending ending);

}  // namespace telltale::model

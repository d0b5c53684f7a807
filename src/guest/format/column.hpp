// The body of an events block is a series of columns, each of which says what it holds and can be
// skipped, or transcoded, without the catalogue:
//
//   number  count * 4 + kind
//   number  size of the payload
//   payload
//
// docs/format.md describes each kind's payload.
#pragma once

#include "guest/format/bytes.hpp"
#include "guest/format/row.hpp"

namespace telltale::format {

enum class ColumnKind : std::uint8_t {
  packed = 0,          ///< `count` integers, bit-packed in groups.
  bytes = 1,           ///< `count` bytes as they are.
  archived = 2,        ///< `count` integers, as byte planes under zstd.
  archived_bytes = 3,  ///< `count` bytes under zstd.
};

constexpr unsigned column_kind_bits = 2;
constexpr std::size_t max_column_count = max_row_size;
constexpr std::size_t max_archived_count = std::size_t{1} << 16;
/// Two numbers below 2^28.
constexpr std::size_t max_column_header_size = 8;

/// In a group's first byte, beside its width: a mode byte and a base follow.
constexpr std::uint8_t group_recoded = 0x80;
/// In place of a width: the group is split, at the width by which the code is more than this.
constexpr std::uint8_t group_split = 65;
/// What a split group has before its fields: the width of the high parts, and which have one.
constexpr std::size_t split_head_size = 1 + sizeof(std::uint64_t);
/// In a mode byte, beside the shift. Zigzag is only for archived columns.
constexpr std::uint8_t mode_shift_mask = 0x3f;
constexpr std::uint8_t mode_delta = 0x40;
constexpr std::uint8_t mode_zigzag = 0x80;

/// An archived column's payload, up to its zstd frame.
struct PlanesHead {
  std::uint64_t mode = 0;
  std::uint64_t planes = 0;
  std::int64_t start = 0;
  std::int64_t base = 0;

  void members(auto&& visit) { visit(mode, planes, start, base); }
};

constexpr bool is_array(std::uint8_t field_type) { return field_type > TELLTALE_ARRAY; }

/// The type of an array's elements; a string or bytes field counts as an array of bytes.
constexpr std::uint8_t element_type(std::uint8_t field_type) {
  return static_cast<std::uint8_t>(is_array(field_type) ? field_type - TELLTALE_ARRAY
                                                        : TELLTALE_U8);
}

/// Extends a signed type's sign.
template <class T>
constexpr std::uint64_t widen(T value) {
  return static_cast<std::uint64_t>(value);
}

/// Calls `visit` with a zero of the integer type that holds a fixed-size field's bits.
template <class Visit>
void with_storage_type(std::uint8_t field_type, Visit&& visit) {
  switch (field_type) {
    case TELLTALE_I8:
      return visit(std::int8_t{});
    case TELLTALE_I16:
      return visit(std::int16_t{});
    case TELLTALE_I32:
      return visit(std::int32_t{});
    default:
      break;
  }
  switch (field_size(field_type)) {
    case 1:
      return visit(std::uint8_t{});
    case 2:
      return visit(std::uint16_t{});
    case 4:
      return visit(std::uint32_t{});
    default:
      return visit(std::uint64_t{});
  }
}

}  // namespace telltale::format

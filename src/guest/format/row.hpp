// One event as a writer leaves it in a chunk. Rows are packed end to end, unaligned:
//
//   u16 tag    type id, with row_given and row_open
//   u16 size   of the whole row; 0 if it is too large for that, and it is then alone in its buffer
//   u64 stamp  absent if the type is untimed and the time not given. For a span, its end
//   u64 length spans only: the duration, in the stamp's unit
//   fields     in order; a string, bytes or array field is its u32 length in bytes
//   data       the contents of those fields, in order
//
// The inline emit in include/telltale writes this layout, so it is part of the ABI.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "telltale/schema.h"

namespace telltale::format {

constexpr std::uint16_t row_type_mask = 0x3fff;
/// The stamp is in nanoseconds of the monotonic clock, not in ticks, and is taken as it is.
constexpr std::uint16_t row_given = 0x4000;
/// A span that never ended; the stamp is when it was last known to be open.
constexpr std::uint16_t row_open = 0x8000;

/// Type ids run from 1 to this.
constexpr std::uint32_t max_type_id = row_type_mask;
constexpr std::size_t row_header_size = 4;
constexpr std::size_t max_chunk_size = std::size_t{64} << 10;
constexpr std::size_t max_row_size = std::size_t{16} << 20;

constexpr bool is_variable(std::uint8_t field_type) { return field_type >= TELLTALE_STRING; }

/// Bytes that a field takes among a row's fields; 0 for an unknown type.
constexpr std::size_t field_size(std::uint8_t field_type) {
  constexpr std::array<std::uint8_t, 18> sizes{0, 1, 2, 4, 8, 1, 2, 4, 8,
                                               4, 8, 1, 8, 8, 4, 4, 4, 4};
  if (field_type < sizes.size()) return sizes[field_type];
  const int element = field_type - TELLTALE_ARRAY;
  return element >= TELLTALE_U8 && element <= TELLTALE_F64 ? 4 : 0;
}

/// What a codec needs to know of an event type. All zero for an id that is not defined.
struct Layout {
  bool defined;
  std::uint8_t shape;
  std::uint8_t field_count;
  std::uint8_t variable_count;
  std::uint16_t fields_size;
  std::array<std::uint8_t, TELLTALE_MAX_FIELDS> field_types;

  /// False if the field's type is unknown or there is no room for it.
  constexpr bool add_field(std::uint8_t field_type) {
    if (field_size(field_type) == 0 || field_count == field_types.size()) return false;
    field_types[field_count++] = field_type;
    if (is_variable(field_type)) ++variable_count;
    fields_size = static_cast<std::uint16_t>(fields_size + field_size(field_type));
    return true;
  }
  [[nodiscard]] constexpr bool is_span() const { return shape == TELLTALE_SHAPE_SPAN; }
  [[nodiscard]] constexpr bool has_stamp(std::uint16_t tag) const {
    return shape != TELLTALE_SHAPE_UNTIMED || (tag & row_given) != 0;
  }
  /// Where the fields start in a row with this tag.
  [[nodiscard]] constexpr std::size_t fields_offset(std::uint16_t tag) const {
    return row_header_size + (has_stamp(tag) ? 8 : 0) + (is_span() ? 8 : 0);
  }
};

/// Indexed by type id.
using Layouts = std::array<Layout, max_type_id + 1>;

}  // namespace telltale::format

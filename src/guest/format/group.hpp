// A packed column is a series of groups, each of 1 to `group_size` values.
//
// Values are 64 bits, but what is stored of each, its field, is nearly always narrow: 32 bits or
// fewer. So the steps in portable_steps.hpp are for narrow fields, and bit_fields.hpp serves for
// the rest.
#pragma once

#include <array>

#include "guest/format/bytes.hpp"

namespace telltale::format {

constexpr std::size_t group_size = 64;
constexpr unsigned max_narrow_width = 32;
/// Kernels may write, or read, this far beyond a group's packed bytes.
constexpr std::size_t kernel_slack = 64;

/// value = (field << shift) + base + (delta ? the value before : 0), modulo 2^64.
struct Coding {
  std::uint64_t base = 0;
  unsigned shift = 0;
  bool delta = true;
};

/// A group's narrow fields. Fewer than a whole group are packed with zeros after them: as many as
/// that set's steps read. There is room for `zeros_after`.
struct alignas(64) Fields : std::array<std::uint32_t, group_size + 32> {
  static constexpr std::size_t zeros_after = 32;
};

/// What a group's fields have in common.
struct FieldBits {
  /// Or-ed before they are shifted and narrowed, so it shows whether they fit the coding.
  std::uint64_t in_any = 0;
  std::uint32_t in_all = UINT32_MAX;
};

struct Range {
  std::int64_t min = INT64_MAX;
  std::int64_t max = INT64_MIN;

  constexpr void cover(const Range& other) {
    min = other.min < min ? other.min : min;
    max = other.max > max ? other.max : max;
  }
  constexpr void cover(std::int64_t value) { cover({value, value}); }
};

struct Survey {
  Range values;
  Range deltas;
  std::uint64_t delta_bits = 0;  ///< All the deltas, or-ed.
};

/// How far the writing of a packed column has come.
struct Packing {
  std::uint8_t* out = nullptr;
  std::uint64_t previous = 0;
  Coding coding{};
  Range range{};                ///< Of the values so far, taken as signed; if bounds are needed.
  unsigned low_width = 0;       ///< Where a whole group is split, if that pays.
  unsigned trusted_groups = 0;  ///< How many more may try the coding without a survey.
  bool needs_bounds = false;
};

/// How far the reading of one has come.
struct Unpacking {
  ByteReader in;
  std::size_t slack = 0;  ///< Bytes after `in` that may be read.
  std::uint64_t previous = 0;
  Coding coding{};
};

}  // namespace telltale::format

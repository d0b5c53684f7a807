// The inner loops of the integer codec, once for each instruction set. Every set gives the same
// bytes. A call works on one group: from 1 to `group_size` values, which follow `previous`.
//
// Values are 64 bits, but what is stored of each, its field, is nearly always narrow: 32 bits or
// fewer. So the kernels are for narrow fields, and bit_fields.hpp serves for the rest.
#pragma once

#include <array>

#include "guest/format/bytes.hpp"

namespace telltale::format {

constexpr std::size_t group_size = 64;
constexpr unsigned max_narrow_width = 32;
/// Kernels may write, or read, this far beyond a group's packed bytes.
constexpr std::size_t kernel_slack = 64;
constexpr std::size_t sorting_slack = 8;

/// value = (field << shift) + base + (delta ? the value before : 0), modulo 2^64.
struct Coding {
  std::uint64_t base = 0;
  unsigned shift = 0;
  bool delta = true;
};

/// A group's narrow fields. Fewer than a whole group are packed with `zeros_after` zeros after
/// them.
struct alignas(32) Fields : std::array<std::uint32_t, group_size + 32> {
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

/// y = start + (fraction + (x - origin) * slope) / 2^fraction_bits, rounded down.
struct Line {
  static constexpr unsigned fraction_bits = 54;
  /// The most by which x may pass `origin`, so that no product overflows.
  static constexpr std::uint64_t reach = (std::uint64_t{1} << 31) - 1;

  std::uint64_t origin = 0;
  std::uint64_t start = 0;
  std::uint64_t fraction = 0;  ///< Below 1.
  std::uint64_t slope = 0;
};

struct Kernels {
  const char* name;
  Survey (*survey)(const std::uint64_t* values, std::size_t count, std::uint64_t previous);

  FieldBits (*to_fields)(const std::uint64_t* values, std::size_t count, std::uint64_t previous,
                         const Coding& coding, Fields& fields);
  /// The fields are `width` bits at most. Writes exactly `count` values, and returns the last,
  /// which a load would have to wait for.
  std::uint64_t (*to_values)(const Fields& fields, std::size_t count, unsigned width,
                             std::uint64_t previous, const Coding& coding, std::uint64_t* values);

  /// Takes the low `width` bits of each field, which is at least 1.
  void (*pack)(const Fields& fields, std::size_t count, unsigned width, std::uint8_t* out);
  void (*unpack)(const std::uint8_t* in, std::size_t count, unsigned width, Fields& fields);

  // For a whole group that is split at a `width` below 32.

  /// A bit for each field that is wider.
  std::uint64_t (*mark_wider)(const Fields& fields, unsigned width);
  /// Lists what the marked fields have above `width`.
  void (*take_highs)(const Fields& fields, std::uint64_t marks, unsigned width, Fields& highs);
  void (*add_highs)(Fields& fields, std::uint64_t marks, unsigned width, const Fields& highs);

  /// Puts a chunk's `items` in order of their runs, and counts each run's. `sorted` has room for
  /// `sorting_slack` more. An item whose run is not among `counts` is left out.
  void (*sort_by_run)(std::span<const std::uint16_t> runs, const std::uint16_t* items,
                      std::uint16_t* sorted, std::span<std::uint16_t> counts);

  /// For readers, which turn ticks into times: any number of values, from the line's origin on.
  /// False, and `out` is meaningless, if one is less than the one before or beyond its reach.
  bool (*follow_line)(std::span<const std::uint64_t> values, const Line& line, std::uint64_t* out);
};

extern const Kernels portable_kernels;

/// The sets that this processor can run: the portable one first, the fastest last.
std::span<const Kernels* const> usable_kernels();

inline const Kernels& best_kernels() { return *usable_kernels().back(); }

}  // namespace telltale::format

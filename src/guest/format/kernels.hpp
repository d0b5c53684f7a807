// The inner loops of the integer codec, once for each instruction set. Every set gives the same
// bytes. Each call but `gather` works on one group: from 1 to `group_size` values, which follow
// `previous`.
#pragma once

#include "guest/format/bytes.hpp"

namespace telltale::format {

constexpr std::size_t group_size = 64;
/// A field this wide lies within one 8-byte load at any bit offset. Wider ones take 64 bits.
constexpr unsigned max_unaligned_width = 56;
/// Kernels may write, or read, this far beyond a group's packed bytes.
constexpr std::size_t kernel_slack = 64;

/// value = (field << shift) + base + (delta ? the value before : 0), modulo 2^64.
struct Coding {
  std::uint64_t base = 0;
  unsigned shift = 0;
  unsigned width = 0;
  bool delta = true;
};

constexpr std::size_t packed_size(std::size_t count, unsigned width) {
  return (count * width + 7) / 8;
}

constexpr std::uint64_t low_bits(unsigned width) {
  return width >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << width) - 1;
}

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

struct Kernels {
  const char* name;
  /// Takes an unsigned field of `size` (1, 2, 4 or 8) bytes from any number of rows that are
  /// `stride` apart. `bytes` starts at the first field, and nothing beyond it is read.
  void (*gather)(Bytes bytes, std::size_t stride, std::size_t size,
                 std::span<std::uint64_t> values);
  Survey (*survey)(const std::uint64_t* values, std::size_t count, std::uint64_t previous);
  /// Returns the fields, or-ed before they are shifted. If that shows that one did not fit the
  /// coding, the packed bytes are meaningless.
  std::uint64_t (*pack)(const std::uint64_t* values, std::size_t count, std::uint64_t previous,
                        const Coding& coding, std::uint8_t* out);
  /// Writes exactly `count` values. Returns the last, which a load would have to wait for.
  std::uint64_t (*unpack)(const std::uint8_t* in, std::size_t count, std::uint64_t previous,
                          const Coding& coding, std::uint64_t* values);
};

extern const Kernels portable_kernels;

/// The sets that this processor can run: the portable one first, the fastest last.
std::span<const Kernels* const> usable_kernels();

inline const Kernels& best_kernels() { return *usable_kernels().back(); }

}  // namespace telltale::format

// The inner loops of the codec, once for each instruction set. Every set gives the same bytes.
#pragma once

#include "guest/format/group.hpp"

namespace telltale::format {

constexpr std::size_t sorting_slack = 32;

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

  /// Every call for a column but the last has a multiple of `group_size` values.
  void (*put_groups)(Packing& packing, std::span<const std::uint64_t> values);
  void (*take_groups)(Unpacking& unpacking, std::span<std::uint64_t> values);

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

// The encoder's path for a chunk of one fixed-size event type. A flood of one type is when the
// drain's speed matters most, and it needs no sorting: a few rows at a time are fetched once and go
// to all their columns while they are in the first-level cache. The bytes are those of the general
// path.
#pragma once

#include <optional>

#include "guest/format/column_writer.hpp"

namespace telltale::format {

/// The stamps, the durations and each field.
constexpr std::size_t max_uniform_columns = 2 + TELLTALE_MAX_FIELDS;
constexpr std::size_t uniform_slice = 4 * group_size;

/// The least of `earliest` and these spans' starts, with `flip` xor-ed into their ends. A start
/// before 0 counts as 0.
inline std::uint64_t earliest_start(std::span<const std::uint64_t> ends,
                                    std::span<const std::uint64_t> durations,
                                    std::uint64_t earliest, std::uint64_t flip = 0) {
  // Few spans begin before all that ended earlier, so branches are cheaper than minimums.
#pragma GCC unroll 4
  for (std::size_t i = 0; i < ends.size(); ++i) {
    std::uint64_t start = 0;
    if (__builtin_sub_overflow(ends[i] ^ flip, durations[i], &start)) [[unlikely]]
      return 0;
    if (start < earliest) [[unlikely]] {
      asm("");  // Or the compiler makes a minimum of it after all.
      earliest = start;
    }
  }
  return earliest;
}

struct UniformBody {
  std::uint16_t tag;
  std::size_t count;
  Range stamps;                  ///< Empty if the rows have none.
  std::uint64_t earliest_start;  ///< In ticks; UINT64_MAX unless they are spans.
  std::uint8_t* end;
};

/// Nothing, having scribbled on `body`, unless the rows are all of one tag and size. `columns` is
/// room for `max_uniform_columns`, and `values` for twice `uniform_slice`.
std::optional<UniformBody> encode_uniform_rows(Bytes rows, const Layouts& layouts,
                                               const Kernels& kernels, ColumnWriter* columns,
                                               std::uint64_t* values, std::uint8_t* body);

}  // namespace telltale::format

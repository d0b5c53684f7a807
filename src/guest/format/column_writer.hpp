// Writes columns into memory that the caller has sized for the worst case, so nothing here checks
// for room.
#pragma once

#include "guest/format/bit_fields.hpp"
#include "guest/format/column.hpp"
#include "guest/format/kernels.hpp"

namespace telltale::format {

/// Room for a packed column of any `count` values that were widened from `value_size` bytes. Beside
/// its header, a group may spend two bytes on keeping a coding.
constexpr std::size_t packed_column_bound(std::size_t count, std::size_t value_size = 8) {
  return max_column_header_size + max_number_size +
         (count / group_size + 1) * (4 + max_number_size) + value_size * count + kernel_slack;
}

/// Returns where the payload goes.
std::uint8_t* put_column_header(std::uint8_t* out, ColumnKind kind, std::size_t count,
                                std::size_t payload_size);

/// One packed column.
class ColumnWriter {
 public:
  enum class Bounds : std::uint8_t { not_needed, needed };

  ColumnWriter(std::uint8_t* room, const Kernels& kernels, Bounds bounds)
      : kernels_(kernels),
        payload_(room + max_column_header_size),
        packing_{.out = payload_, .needs_bounds = bounds == Bounds::needed} {}

  /// Every call but the last gives a multiple of `group_size` values.
  void add(std::span<const std::uint64_t> values);
  /// Puts the column at `start`, which is its room or lies before that. Returns its end.
  std::uint8_t* finish(std::uint8_t* start);

  /// Of the values so far, taken as signed; if bounds are needed.
  [[nodiscard]] const Range& range() const { return packing_.range; }

 private:
  const Kernels& kernels_;
  std::uint8_t* payload_;
  std::size_t count_ = 0;
  Packing packing_;
};

/// A whole packed column. Returns its end.
std::uint8_t* put_packed_column(std::uint8_t* out, std::span<const std::uint64_t> values,
                                const Kernels& kernels);

}  // namespace telltale::format

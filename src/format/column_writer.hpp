// Writes columns into memory that the caller has sized for the worst case, so nothing here checks
// for room.
#pragma once

#include "format/column.hpp"
#include "format/kernels.hpp"

namespace telltale::format {

/// Room for a packed column of any `count` values, slack included.
constexpr std::size_t packed_column_bound(std::size_t count) {
  return max_column_header_size + max_number_size +
         (count / group_size + 1) * (2 + max_number_size) + 8 * count + kernel_slack;
}

/// Returns where the payload goes.
std::uint8_t* put_column_header(std::uint8_t* out, ColumnKind kind, std::size_t count,
                                std::size_t payload_size);

/// One packed column.
class ColumnWriter {
 public:
  ColumnWriter(std::uint8_t* out, const Kernels& kernels)
      : kernels_(kernels), start_(out), out_(out + max_column_header_size) {}

  /// Every call but the last gives a multiple of `group_size` values.
  void add(std::span<const std::uint64_t> values);
  /// Returns the column's end.
  std::uint8_t* finish();

  /// Of the values so far, taken as signed.
  [[nodiscard]] const Range& range() const { return range_; }

 private:
  void put_group_header(const Survey& survey, std::size_t count);

  const Kernels& kernels_;
  std::uint8_t* start_;
  std::uint8_t* out_;
  std::size_t count_ = 0;
  std::uint64_t previous_ = 0;
  Coding coding_;
  Range range_;
};

/// A whole packed column. Returns its end.
std::uint8_t* put_packed_column(std::uint8_t* out, std::span<const std::uint64_t> values,
                                const Kernels& kernels);

}  // namespace telltale::format

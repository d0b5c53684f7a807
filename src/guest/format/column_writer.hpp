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
        out_(payload_),
        bounds_(bounds) {}

  /// Every call but the last gives a multiple of `group_size` values.
  void add(std::span<const std::uint64_t> values);
  /// Puts the column at `start`, which is its room or lies before that. Returns its end.
  std::uint8_t* finish(std::uint8_t* start);

  /// Of the values so far, taken as signed; if bounds are needed.
  [[nodiscard]] const Range& range() const { return range_; }

 private:
  bool put_as_before(const std::uint64_t* group, std::size_t count);
  void put_surveyed(const std::uint64_t* group, std::size_t count);
  void put_wide(const std::uint64_t* group, std::size_t count, unsigned width);
  void put_narrow(std::uint8_t& code, const Fields& fields, std::size_t count, unsigned width);

  const Kernels& kernels_;
  std::uint8_t* payload_;
  std::uint8_t* out_;
  std::size_t count_ = 0;
  std::uint64_t previous_ = 0;
  Coding coding_;
  Range range_;
  unsigned low_width_ = 0;       ///< Where a whole group is split, if that pays.
  unsigned trusted_groups_ = 0;  ///< How many more may try the coding without a survey.
  Bounds bounds_;
};

/// A whole packed column. Returns its end.
std::uint8_t* put_packed_column(std::uint8_t* out, std::span<const std::uint64_t> values,
                                const Kernels& kernels);

}  // namespace telltale::format

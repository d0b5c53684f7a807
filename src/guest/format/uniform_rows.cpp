#include "guest/format/uniform_rows.hpp"

#include <algorithm>
#include <memory>

#include "guest/format/row_sorter.hpp"

namespace telltale::format {
namespace {

class UniformEncoder {
 public:
  UniformEncoder(Bytes rows, std::uint32_t header, const Layout& layout, const Kernels& kernels,
                 ColumnWriter* columns, std::uint64_t* values)
      : rows_(rows),
        header_(header),
        row_size_(header_ >> 16),
        count_(rows.size() / row_size_),
        layout_(layout),
        kernels_(kernels),
        columns_(columns),
        values_(values) {}

  std::optional<UniformBody> encode(std::uint8_t* body) {
    const auto tag = static_cast<std::uint16_t>(header_);
    const bool stamped = layout_.has_stamp(tag);
    if (!stamped || (tag & row_given) != 0)
      body = put_packed_column(body, {}, kernels_);  // No ticks.
    std::uint8_t* room = body;
    if (stamped) room = open_column(room, 8, ColumnWriter::Bounds::needed);
    if (layout_.is_span()) room = open_column(room, 8, ColumnWriter::Bounds::not_needed);
    for (const std::uint8_t type : field_types()) {
      room = open_column(room, field_size(type), ColumnWriter::Bounds::not_needed);
    }
    for (std::size_t done = 0; done < count_; done += uniform_slice) {
      const Bytes rest = rows_.subspan(done * row_size_);
      const std::size_t count = std::min(uniform_slice, count_ - done);
      if (!headers_agree(rest.data(), count)) return std::nullopt;
      add_slice(rest.data(), count, stamped);
    }
    for (ColumnWriter& column : std::span(columns_, column_count_)) body = column.finish(body);
    return UniformBody{tag, count_, stamped ? columns_[0].range() : Range{}, earliest_start_, body};
  }

 private:
  [[nodiscard]] Bytes field_types() const {
    return {layout_.field_types.data(), layout_.field_count};
  }

  /// Returns the end of the column's room.
  std::uint8_t* open_column(std::uint8_t* room, std::size_t value_size,
                            ColumnWriter::Bounds bounds) {
    std::construct_at(columns_ + column_count_++, room, kernels_, bounds);
    return room + packed_column_bound(count_, value_size);
  }

  /// Calls `visit(i, bytes)` for the same place in each row, with one addition for four rows.
  [[gnu::always_inline]] void for_each_row(const std::uint8_t* place, std::size_t count,
                                           auto&& visit) const {
    const std::size_t stride = row_size_;
    // Hidden from the compiler, which would else make a chain of additions of them.
    std::size_t two = 2 * stride;
    std::size_t three = 3 * stride;
    std::size_t four = 4 * stride;
    asm("" : "+r"(two), "+r"(three), "+r"(four));
    std::size_t i = 0;
#pragma GCC unroll 4
    for (; i < count / 4 * 4; i += 4, place += four) {
      asm("" : "+r"(place));
      visit(i, place);
      visit(i + 1, place + stride);
      visit(i + 2, place + two);
      visit(i + 3, place + three);
    }
    for (; i < count; ++i, place += stride) visit(i, place);
  }

  bool headers_agree(const std::uint8_t* rows, std::size_t count) const {
    std::uint32_t difference = 0;
    for_each_row(rows, count, [&, header = header_](std::size_t, const std::uint8_t* row) {
      difference |= load<std::uint32_t>(row) ^ header;
    });
    return difference == 0;
  }

  template <class Stored>
  std::span<const std::uint64_t> gather(const std::uint8_t* first, std::size_t count,
                                        std::uint64_t* values) const {
    for_each_row(first, count, [values](std::size_t i, const std::uint8_t* field) {
      values[i] = widen(load<Stored>(field));
    });
    return {values, count};
  }

  void add_slice(const std::uint8_t* rows, std::size_t count, bool stamped) {
    ColumnWriter* column = columns_;
    const std::uint8_t* place = rows + row_header_size;
    // A share of the next slice is fetched for each column, so the work hides the wait.
    const std::size_t share = count * row_size_ / std::max<std::size_t>(column_count_, 1);
    auto ahead = reinterpret_cast<std::uintptr_t>(rows) + count * row_size_;
    const auto add = [&]<class Stored>(Stored, std::uint64_t* values) {
#pragma GCC unroll 4
      for (std::size_t at = 0; at < share; at += 64) prefetch(ahead + at);
      ahead += share;
      (column++)->add(gather<Stored>(place, count, values));
      place += sizeof(Stored);
    };
    if (stamped) add(std::uint64_t{}, values_);
    if (layout_.is_span()) {
      add(std::uint64_t{}, values_ + uniform_slice);
      earliest_start_ =
          earliest_start({values_, count}, {values_ + uniform_slice, count}, earliest_start_);
    }
    for (const std::uint8_t type : field_types()) {
      with_storage_type(type, [&](auto zero) { add(zero, values_); });
    }
  }

  Bytes rows_;
  std::uint32_t header_;
  std::size_t row_size_;
  std::size_t count_;
  const Layout& layout_;
  const Kernels& kernels_;
  ColumnWriter* columns_;
  std::size_t column_count_ = 0;
  std::uint64_t* values_;
  std::uint64_t earliest_start_ = UINT64_MAX;
};

}  // namespace

std::optional<UniformBody> encode_uniform_rows(Bytes rows, const Layouts& layouts,
                                               const Kernels& kernels, ColumnWriter* columns,
                                               std::uint64_t* values, std::uint8_t* body) {
  if (rows.size() < row_header_size || rows.size() > max_chunk_size) return std::nullopt;
  const auto header = load<std::uint32_t>(rows.data());
  const auto tag = static_cast<std::uint16_t>(header);
  const Layout& layout = layouts[tag & row_type_mask];
  const std::size_t size = layout.fields_offset(tag) + layout.fields_size;
  const bool plain = layout.defined && (tag & row_type_mask) != 0 && (tag & row_open) == 0 &&
                     !(layout.is_span() && (tag & row_given) != 0) && layout.variable_count == 0;
  // With few rows, the columns' separate room would outgrow the body's.
  if (!plain || header >> 16 != size || rows.size() % size != 0 ||
      rows.size() / size < group_size) {
    return std::nullopt;
  }
  return UniformEncoder(rows, header, layout, kernels, columns, values).encode(body);
}

}  // namespace telltale::format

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
      add_slice(rest, count, stamped);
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

  bool headers_agree(const std::uint8_t* row, std::size_t count) const {
    std::uint32_t difference = 0;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < count; ++i, row += row_size_) {
      if (i % 2 == 0) prefetch_rows_beyond(row);
      difference |= load<std::uint32_t>(row) ^ header_;
    }
    return difference == 0;
  }

  void add_slice(Bytes rows, std::size_t count, bool stamped) {
    const std::span values(values_, count);
    ColumnWriter* column = columns_;
    std::size_t place = row_header_size;
    const auto add = [&](std::uint8_t type) {
      const std::size_t size = field_size(type);
      kernels_.gather(rows.subspan(place), row_size_, size, values);
      if (type >= TELLTALE_I8 && type <= TELLTALE_I32) {
        const std::uint64_t sign = std::uint64_t{1} << (8 * size - 1);
        for (std::uint64_t& value : values) value = (value ^ sign) - sign;
      }
      (column++)->add(values);
      place += size;
    };
    if (stamped) add(TELLTALE_U64);
    if (layout_.is_span()) {
      const std::span durations(values_ + uniform_slice, count);
      kernels_.gather(rows.subspan(place), row_size_, 8, durations);
      (column++)->add(durations);
      place += 8;
      cover_starts(values, durations);
    }
    for (const std::uint8_t type : field_types()) add(type);
  }

  void cover_starts(std::span<const std::uint64_t> ends, std::span<const std::uint64_t> durations) {
    // Few spans begin before all that ended earlier, so the branch is cheaper than a minimum.
    std::uint64_t earliest = earliest_start_;
    for (std::size_t i = 0; i < ends.size(); ++i) {
      const std::uint64_t start = ends[i] - std::min(ends[i], durations[i]);
      if (start < earliest) [[unlikely]]
        earliest = start;
    }
    earliest_start_ = earliest;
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

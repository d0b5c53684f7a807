#include "guest/format/column_writer.hpp"

namespace telltale::format {

std::uint8_t* put_column_header(std::uint8_t* out, ColumnKind kind, std::size_t count,
                                std::size_t payload_size) {
  out = put_unchecked_number(out, count << column_kind_bits | static_cast<unsigned>(kind));
  return put_unchecked_number(out, payload_size);
}

void ColumnWriter::add(std::span<const std::uint64_t> values) {
  if (count_ == 0 && !values.empty()) {
    // A start that makes the first delta like the second spares it being an outlier.
    packing_.previous = values[0] - (values.size() > 2 ? values[1] - values[0] : 0);
    packing_.out = put_unchecked_number(packing_.out, zigzag(packing_.previous));
  }
  count_ += values.size();
  kernels_.put_groups(packing_, values);
}

std::uint8_t* ColumnWriter::finish(std::uint8_t* start) {
  const auto size = static_cast<std::size_t>(packing_.out - payload_);
  std::uint8_t* place = put_column_header(start, ColumnKind::packed, count_, size);
  std::memmove(place, payload_, size);
  return place + size;
}

std::uint8_t* put_packed_column(std::uint8_t* out, std::span<const std::uint64_t> values,
                                const Kernels& kernels) {
  ColumnWriter column(out, kernels, ColumnWriter::Bounds::not_needed);
  column.add(values);
  return column.finish(out);
}

}  // namespace telltale::format

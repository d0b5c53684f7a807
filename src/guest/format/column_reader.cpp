#include "guest/format/column_reader.hpp"

#include <algorithm>

namespace telltale::format {
namespace {

bool count_is_possible(const StoredColumn& column) {
  switch (column.kind) {
    case ColumnKind::packed:
      return column.count <= group_size * column.payload.size();
    case ColumnKind::bytes:
      return column.count == column.payload.size();
    case ColumnKind::archived:
      return column.count <= max_archived_count;
    case ColumnKind::archived_bytes:
      break;
  }
  return true;
}

std::optional<Bytes> inflated(Bytes frame, std::size_t size, Workspace& workspace) {
  const Buffer room = workspace.allocate(size);
  if (room.size() != size || !workspace.inflate(frame, room)) return std::nullopt;
  return room;
}

}  // namespace

StoredColumn next_column(ByteReader& in) {
  const std::uint64_t header = in.number();
  const StoredColumn column{static_cast<ColumnKind>(header & low_bits(column_kind_bits)),
                            header >> column_kind_bits, in.raw(in.number()), in.rest().size()};
  if (column.count > max_column_count || !count_is_possible(column)) in.fail();
  return in.ok() ? column : StoredColumn{};
}

ColumnReader::ColumnReader(const StoredColumn& column, Workspace& workspace, const Kernels& kernels)
    : kernels_(kernels),
      state_{.in = ByteReader(column.payload), .slack = column.slack},
      count_(column.count),
      archived_(column.kind == ColumnKind::archived) {
  if (!column.holds_integers()) {
    state_.in.fail();
  } else if (archived_) {
    inflate_planes(workspace);
  } else if (count_ != 0) {
    state_.previous = static_cast<std::uint64_t>(state_.in.signed_number());
  }
}

void ColumnReader::inflate_planes(Workspace& workspace) {
  const auto head = get_record<PlanesHead>(state_.in);
  if (!state_.in.ok() || head.mode > UINT8_MAX || head.planes == 0 || head.planes > 8)
    return state_.in.fail();
  const auto planes =
      inflated(state_.in.raw(state_.in.rest().size()), head.planes * count_, workspace);
  if (!planes) return state_.in.fail();
  planes_ = *planes;
  state_.previous = static_cast<std::uint64_t>(head.start);
  zigzag_ = (head.mode & mode_zigzag) != 0;
  state_.coding = {static_cast<std::uint64_t>(head.base),
                   static_cast<unsigned>(head.mode & mode_shift_mask),
                   (head.mode & mode_delta) != 0};
}

void ColumnReader::take(Values out) {
  if (out.size() > count_ - taken_) state_.in.fail();
  if (!state_.in.ok()) return;
  if (archived_) {
    take_from_planes(out);
  } else {
    kernels_.take_groups(state_, out);
  }
  taken_ += out.size();
}

void ColumnReader::take_from_planes(Values out) {
  std::copy_n(planes_.data() + taken_, out.size(), out.begin());
  for (std::size_t start = count_, bit = 8; start < planes_.size(); start += count_, bit += 8) {
    const std::uint8_t* const plane = planes_.data() + start + taken_;
    for (std::size_t i = 0; i < out.size(); ++i) out[i] |= std::uint64_t{plane[i]} << bit;
  }
  if (zigzag_) {
    for (std::uint64_t& field : out) field = unzigzag(field);
  }
  const Coding coding = state_.coding;
  const std::uint64_t carried = coding.delta ? ~std::uint64_t{0} : 0;
  std::uint64_t previous = state_.previous;
  for (std::uint64_t& value : out) {
    value = previous = (value << coding.shift) + coding.base + (previous & carried);
  }
  state_.previous = previous;
}

bool read_integers(const StoredColumn& column, Values out, Workspace& workspace,
                   const Kernels& kernels) {
  if (column.count != out.size()) return false;
  ColumnReader reader(column, workspace, kernels);
  reader.take(out);
  return reader.finished();
}

std::optional<Bytes> read_bytes(const StoredColumn& column, Workspace& workspace) {
  if (column.holds_integers()) return std::nullopt;
  if (column.kind == ColumnKind::bytes) return column.payload;
  return inflated(column.payload, column.count, workspace);
}

}  // namespace telltale::format

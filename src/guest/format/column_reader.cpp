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
                            header >> column_kind_bits, in.raw(in.number())};
  if (column.count > max_column_count || !count_is_possible(column)) in.fail();
  return in.ok() ? column : StoredColumn{};
}

ColumnReader::ColumnReader(const StoredColumn& column, Workspace& workspace, const Kernels& kernels)
    : kernels_(kernels),
      in_(column.payload),
      count_(column.count),
      archived_(column.kind == ColumnKind::archived) {
  if (!column.holds_integers()) {
    in_.fail();
  } else if (archived_) {
    inflate_planes(workspace);
  } else if (count_ != 0) {
    previous_ = static_cast<std::uint64_t>(in_.signed_number());
  }
}

void ColumnReader::inflate_planes(Workspace& workspace) {
  const auto head = get_record<PlanesHead>(in_);
  if (!in_.ok() || head.mode > UINT8_MAX || head.planes == 0 || head.planes > 8) return in_.fail();
  const auto planes = inflated(in_.raw(in_.rest().size()), head.planes * count_, workspace);
  if (!planes) return in_.fail();
  planes_ = *planes;
  previous_ = static_cast<std::uint64_t>(head.start);
  zigzag_ = (head.mode & mode_zigzag) != 0;
  coding_ = {static_cast<std::uint64_t>(head.base),
             static_cast<unsigned>(head.mode & mode_shift_mask),
             static_cast<unsigned>(8 * head.planes), (head.mode & mode_delta) != 0};
}

void ColumnReader::take(Values out) {
  if (out.size() > count_ - taken_) in_.fail();
  if (!in_.ok()) return;
  if (archived_) {
    take_from_planes(out);
  } else {
    for (std::size_t done = 0; done < out.size() && in_.ok(); done += group_size) {
      take_group(out.subspan(done, std::min(group_size, out.size() - done)));
    }
  }
  taken_ += out.size();
}

void ColumnReader::take_from_planes(Values out) {
  const std::uint8_t* plane = planes_.data() + taken_;
  std::copy_n(plane, out.size(), out.begin());
  for (unsigned bit = 8; bit < coding_.width; bit += 8) {
    plane += count_;
    for (std::size_t i = 0; i < out.size(); ++i) out[i] |= std::uint64_t{plane[i]} << bit;
  }
  if (zigzag_) {
    for (std::uint64_t& field : out) field = unzigzag(field);
  }
  const Coding coding = coding_;
  const std::uint64_t carried = coding.delta ? ~std::uint64_t{0} : 0;
  std::uint64_t previous = previous_;
  for (std::uint64_t& value : out) {
    value = previous = (value << coding.shift) + coding.base + (previous & carried);
  }
  previous_ = previous;
}

inline bool ColumnReader::read_group_header() {
  const std::uint8_t first = in_.byte();
  coding_.width = first & (group_recoded - 1U);
  if ((first & group_recoded) != 0) {
    const std::uint8_t mode = in_.byte();
    coding_.shift = mode & mode_shift_mask;
    coding_.delta = (mode & mode_delta) != 0;
    coding_.base =
        static_cast<std::uint64_t>(in_.signed_number()) + (coding_.delta ? 0 : previous_);
    if ((mode & mode_zigzag) != 0) return false;
  }
  return coding_.width <= max_unaligned_width || coding_.width == 64;
}

void ColumnReader::take_group(Values out) {
  if (!read_group_header()) return in_.fail();
  const Bytes packed = in_.raw(packed_size(out.size(), coding_.width));
  if (!in_.ok()) return;
  if (in_.rest().size() >= kernel_slack) {
    previous_ = kernels_.unpack(packed.data(), out.size(), previous_, coding_, out.data());
  } else {
    std::array<std::uint8_t, packed_size(group_size, 64) + kernel_slack> padded;
    std::memcpy(padded.data(), packed.data(), packed.size());
    std::memset(padded.data() + packed.size(), 0, kernel_slack);
    previous_ = kernels_.unpack(padded.data(), out.size(), previous_, coding_, out.data());
  }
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

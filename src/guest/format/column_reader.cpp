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
      in_(column.payload),
      slack_(column.slack),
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
             static_cast<unsigned>(head.mode & mode_shift_mask), (head.mode & mode_delta) != 0};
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
  std::copy_n(planes_.data() + taken_, out.size(), out.begin());
  for (std::size_t start = count_, bit = 8; start < planes_.size(); start += count_, bit += 8) {
    const std::uint8_t* const plane = planes_.data() + start + taken_;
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

void ColumnReader::read_coding() {
  const std::uint8_t mode = in_.byte();
  coding_.shift = mode & mode_shift_mask;
  coding_.delta = (mode & mode_delta) != 0;
  coding_.base = static_cast<std::uint64_t>(in_.signed_number()) + (coding_.delta ? 0 : previous_);
  if ((mode & mode_zigzag) != 0) in_.fail();
}

void ColumnReader::take_wide(const std::uint8_t* packed, unsigned width, Values out) {
  if (width > max_unaligned_width && width != 64) return in_.fail();
  const auto [base, shift, delta] = coding_;
  std::uint64_t previous = previous_;
  for (std::size_t i = 0; i < out.size(); ++i) {
    out[i] = previous = (field_at(packed, i, width) << shift) + base + (delta ? previous : 0);
  }
  previous_ = previous;
}

inline void ColumnReader::take_group(Values out) {
  const std::uint8_t code = in_.byte();
  if ((code & group_recoded) != 0) read_coding();
  unsigned width = code & (group_recoded - 1U);
  unsigned high_width = 0;
  std::uint64_t marks = 0;
  std::size_t marked = 0;
  if (width >= group_split) {
    const Bytes head = in_.raw(split_head_size);
    if (head.empty()) return;
    width -= group_split;
    high_width = head[0];
    marks = load<std::uint64_t>(&head[1]);
    marked = count_bits(marks);
    if (out.size() != group_size || high_width == 0 || width + high_width > max_narrow_width) {
      return in_.fail();
    }
  }
  const std::size_t low_size = packed_size(out.size(), width);
  Bytes packed = in_.raw(low_size + packed_size(marked, high_width));
  if (!in_.ok()) return;
  std::array<std::uint8_t, packed_size(group_size, 64) + kernel_slack> padded;
  if (in_.rest().size() + slack_ < kernel_slack) {
    std::fill_n(std::copy(packed.begin(), packed.end(), padded.begin()), kernel_slack, 0);
    packed = padded;
  }
  if (width > max_narrow_width) return take_wide(packed.data(), width, out);

  Fields highs;
  Fields fields;
  if (marked != 0) kernels_.unpack(packed.data() + low_size, marked, high_width, highs);
  kernels_.unpack(packed.data(), out.size(), width, fields);
  if (marked != 0) kernels_.add_highs(fields, marks, width, highs);
  previous_ =
      kernels_.to_values(fields, out.size(), width + high_width, previous_, coding_, out.data());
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

// Reads groups, which may be garbage. A kernel set compiles this together with its steps.
#pragma once

#include <algorithm>

#include "guest/format/bit_fields.hpp"
#include "guest/format/column.hpp"
#include "guest/format/group.hpp"

namespace telltale::format {

template <class Steps>
class GroupReader : Unpacking {
 public:
  static void take_groups(Unpacking& unpacking, std::span<std::uint64_t> values) {
    GroupReader reader(unpacking);  // A copy, which no store of a value can be taken to change.
    std::uint64_t* group = values.data();
    bool sound = true;
    for (std::size_t left = values.size() / group_size; sound && left != 0; --left) {
      sound = reader.take(group, group_size);
      group += group_size;
    }
    if (sound && values.size() % group_size != 0)
      sound = reader.take(group, values.size() % group_size);
    unpacking = static_cast<const Unpacking&>(reader);
    if (!sound) unpacking.in.fail();
  }

 private:
  /// Room for a copy of a group that is too near the end of what may be read.
  using Padded = std::array<std::uint8_t, packed_size(group_size, 64) + kernel_slack>;

  explicit GroupReader(const Unpacking& unpacking) : Unpacking(unpacking) {}

  bool take(std::uint64_t* group, std::size_t count) {
    if (in.rest().empty()) return false;
    const std::uint8_t code = in.byte();
    if ((code & group_recoded) != 0 && !take_coding()) return false;
    const unsigned width = code & (group_recoded - 1U);
    if (width >= group_split) return count == group_size && take_split(group, width - group_split);
    Padded padded;
    const std::uint8_t* const packed = take_bytes(packed_size(count, width), padded);
    if (packed == nullptr) return false;
    if (width > max_narrow_width) return take_wide(packed, width, group, count);
    Fields fields;
    Steps::unpack(packed, count, width, fields);
    previous = Steps::to_values(fields, count, width, previous, coding, group);
    return true;
  }

  bool take_coding() {
    const std::uint8_t mode = in.byte();
    coding.shift = mode & mode_shift_mask;
    coding.delta = (mode & mode_delta) != 0;
    coding.base = static_cast<std::uint64_t>(in.signed_number()) + (coding.delta ? 0 : previous);
    return in.ok() && (mode & mode_zigzag) == 0;
  }

  bool take_split(std::uint64_t* group, unsigned low_width) {
    if (in.rest().size() < split_head_size) return false;
    const Bytes head = in.raw(split_head_size);
    const unsigned high_width = head[0];
    const auto marks = load<std::uint64_t>(&head[1]);
    const std::size_t marked = count_bits(marks);
    if (high_width == 0 || low_width + high_width > max_narrow_width) return false;
    const std::size_t low_size = packed_size(group_size, low_width);
    Padded padded;
    const std::uint8_t* const packed =
        take_bytes(low_size + packed_size(marked, high_width), padded);
    if (packed == nullptr) return false;
    Fields highs;
    Fields fields;
    if (marked != 0) Steps::unpack(packed + low_size, marked, high_width, highs);
    Steps::unpack(packed, group_size, low_width, fields);
    if (marked != 0) Steps::add_highs(fields, marks, low_width, highs);
    previous =
        Steps::to_values(fields, group_size, low_width + high_width, previous, coding, group);
    return true;
  }

  bool take_wide(const std::uint8_t* packed, unsigned width, std::uint64_t* group,
                 std::size_t count) {
    if (width > max_unaligned_width && width != 64) return false;
    const auto [base, shift, delta] = coding;
    for (std::size_t i = 0; i < count; ++i) {
      group[i] = previous = (field_at(packed, i, width) << shift) + base + (delta ? previous : 0);
    }
    return true;
  }

  /// They have `kernel_slack` after them. Null if there are too few.
  const std::uint8_t* take_bytes(std::size_t size, Padded& padded) {
    if (size > in.rest().size()) return nullptr;
    const Bytes bytes = in.raw(size);
    if (in.rest().size() + slack >= kernel_slack) [[likely]]
      return bytes.data();
    std::fill_n(std::copy(bytes.begin(), bytes.end(), padded.begin()), kernel_slack, 0);
    return padded.data();
  }
};

}  // namespace telltale::format

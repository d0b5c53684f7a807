// The steps of packing and unpacking a group, in plain C++. Each takes from 1 to `group_size`
// values, which follow `previous`. Other instruction sets have steps of the same names.
#pragma once

#include <algorithm>

#include "guest/format/bit_fields.hpp"
#include "guest/format/group.hpp"

namespace telltale::format {

struct PortableSteps {
  /// Four fields this narrow make one append, or come from one load.
  static constexpr unsigned max_quartet_width = max_unaligned_width / 4;

  /// This one takes any number.
  static Survey survey(const std::uint64_t* values, std::size_t count, std::uint64_t previous) {
    Survey found;
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t delta = values[i] - previous;
      previous = values[i];
      found.values.cover(static_cast<std::int64_t>(previous));
      found.deltas.cover(static_cast<std::int64_t>(delta));
      found.delta_bits |= delta;
    }
    return found;
  }

  /// Fewer than a whole group get their zeros after them.
  static FieldBits to_fields(const std::uint64_t* values, std::size_t count, std::uint64_t previous,
                             const Coding& coding, Fields& fields) {
    const auto [base, shift, delta] = coding;
    const std::uint64_t carried = delta ? ~std::uint64_t{0} : 0;
    FieldBits bits;
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t term = values[i] - (previous & carried) - base;
      previous = values[i];
      fields[i] = static_cast<std::uint32_t>(term >> shift);
      bits.in_any |= term;
      bits.in_all &= fields[i];
    }
    if (count != group_size) std::fill_n(&fields[count], Fields::zeros_after, 0);
    return bits;
  }

  /// The fields are `width` bits at most. Writes exactly `count` values, and returns the last,
  /// which a load would have to wait for.
  static std::uint64_t to_values(const Fields& fields, std::size_t count, unsigned /*width*/,
                                 std::uint64_t previous, const Coding& coding,
                                 std::uint64_t* values) {
    const auto [base, shift, delta] = coding;
    const std::uint64_t carried = delta ? ~std::uint64_t{0} : 0;
    for (std::size_t i = 0; i < count; ++i) {
      values[i] = previous = (std::uint64_t{fields[i]} << shift) + base + (previous & carried);
    }
    return previous;
  }

  /// Takes the low `width` bits of each field, which is at least 1.
  static void pack(const Fields& fields, std::size_t count, unsigned width, std::uint8_t* out) {
    const auto field = [&, mask = low_bits(width)](std::size_t i) { return fields[i] & mask; };
    BitWriter bits(out);
    if (width > max_quartet_width) {
      for (std::size_t i = 0; i < count; ++i) bits.append(field(i), width);
      return;
    }
    for (std::size_t i = 0; i < count; i += 4) {
      const std::uint64_t low = field(i) | field(i + 1) << width;
      const std::uint64_t high = field(i + 2) | field(i + 3) << width;
      bits.append(low | high << (2 * width), 4 * width);
    }
  }

  static void unpack(const std::uint8_t* in, std::size_t count, unsigned width, Fields& fields) {
    if (width > max_quartet_width) {
      for (std::size_t i = 0; i < count; ++i) {
        fields[i] = static_cast<std::uint32_t>(field_at(in, i, width));
      }
      return;
    }
    for (std::size_t i = 0; i < count; i += 4) {
      const std::uint64_t quartet = field_at(in, i / 4, 4 * width);
#pragma GCC unroll 4
      for (unsigned k = 0; k < 4; ++k) {
        fields[i + k] = static_cast<std::uint32_t>(quartet >> (k * width) & low_bits(width));
      }
    }
  }

  // For a whole group that is split at a `width` below 32.

  /// A bit for each field that is wider.
  static std::uint64_t mark_wider(const Fields& fields, unsigned width) {
    std::uint64_t marks = 0;
    for (std::size_t i = group_size; i-- != 0;)
      marks = 2 * marks + (fields[i] >> width != 0 ? 1 : 0);
    return marks;
  }

  /// Lists what the marked fields have above `width`.
  static void take_highs(const Fields& fields, std::uint64_t marks, unsigned width, Fields& highs) {
    std::uint32_t* high = highs.data();
    for (; marks != 0; marks &= marks - 1) {
      *high++ = fields[static_cast<std::size_t>(std::countr_zero(marks))] >> width;
    }
    std::fill_n(high, Fields::zeros_after, 0);
  }

  static void add_highs(Fields& fields, std::uint64_t marks, unsigned width, const Fields& highs) {
    for (const std::uint32_t* high = highs.data(); marks != 0; marks &= marks - 1) {
      fields[static_cast<std::size_t>(std::countr_zero(marks))] |= *high++ << width;
    }
  }
};

}  // namespace telltale::format

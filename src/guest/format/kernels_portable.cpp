// The kernels in plain C++.
#include <algorithm>
#include <utility>

#include "guest/format/bit_fields.hpp"
#include "guest/format/kernels.hpp"

namespace telltale::format {
namespace portable {
namespace {

/// Four fields this narrow make one append, or come from one load.
constexpr unsigned max_quartet_width = max_unaligned_width / 4;

Survey survey(const std::uint64_t* values, std::size_t count, std::uint64_t previous) {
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

FieldBits to_fields(const std::uint64_t* values, std::size_t count, std::uint64_t previous,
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
  std::fill_n(&fields[count], Fields::zeros_after, 0);
  return bits;
}

std::uint64_t to_values(const Fields& fields, std::size_t count, unsigned /*width*/,
                        std::uint64_t previous, const Coding& coding, std::uint64_t* values) {
  const auto [base, shift, delta] = coding;
  const std::uint64_t carried = delta ? ~std::uint64_t{0} : 0;
  for (std::size_t i = 0; i < count; ++i) {
    values[i] = previous = (std::uint64_t{fields[i]} << shift) + base + (previous & carried);
  }
  return previous;
}

void pack(const Fields& fields, std::size_t count, unsigned width, std::uint8_t* out) {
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

void unpack(const std::uint8_t* in, std::size_t count, unsigned width, Fields& fields) {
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

std::uint64_t mark_wider(const Fields& fields, unsigned width) {
  std::uint64_t marks = 0;
  for (std::size_t i = group_size; i-- != 0;) marks = 2 * marks + (fields[i] >> width != 0 ? 1 : 0);
  return marks;
}

void take_highs(const Fields& fields, std::uint64_t marks, unsigned width, Fields& highs) {
  std::uint32_t* high = highs.data();
  for (; marks != 0; marks &= marks - 1) {
    *high++ = fields[static_cast<std::size_t>(std::countr_zero(marks))] >> width;
  }
  std::fill_n(high, Fields::zeros_after, 0);
}

void add_highs(Fields& fields, std::uint64_t marks, unsigned width, const Fields& highs) {
  for (const std::uint32_t* high = highs.data(); marks != 0; marks &= marks - 1) {
    fields[static_cast<std::size_t>(std::countr_zero(marks))] |= *high++ << width;
  }
}

void sort_by_run(std::span<const std::uint16_t> runs, const std::uint16_t* items,
                 std::uint16_t* sorted, std::span<std::uint16_t> counts) {
  std::ranges::fill(counts, 0);
  for (const std::size_t run : runs) {
    if (run < counts.size()) ++counts[run];
  }
  // Each count becomes where its run starts, then where it ends, and then a count again.
  std::uint16_t start = 0;
  for (std::uint16_t& count : counts) start += std::exchange(count, start);
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (runs[i] < counts.size()) sorted[counts[runs[i]]++] = items[i];
  }
  start = 0;
  for (std::uint16_t& count : counts) count -= std::exchange(start, count);
}

bool follow_line(std::span<const std::uint64_t> values, const Line& line, std::uint64_t* out) {
  const auto [origin, start, fraction, slope] = line;
  std::uint64_t all_bits = 0;
  for (std::uint64_t before = origin; const std::uint64_t value : values) {
    all_bits |= (value - before) | (value - origin);
    before = value;
    *out++ = start + static_cast<std::uint64_t>((__uint128_t{value - origin} * slope + fraction) >>
                                                Line::fraction_bits);
  }
  return all_bits <= Line::reach;
}

}  // namespace
}  // namespace portable

constinit const Kernels portable_kernels{
    "portable",          portable::survey,      portable::to_fields,  portable::to_values,
    portable::pack,      portable::unpack,      portable::mark_wider, portable::take_highs,
    portable::add_highs, portable::sort_by_run, portable::follow_line};

}  // namespace telltale::format

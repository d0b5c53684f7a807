// The kernels in plain C++. They are inline so that a vector set can fall back on them, compiled
// with its own instructions.
#pragma once

#include "guest/format/kernels.hpp"

namespace telltale::format::portable {

/// Appends fields, lowest bit first. Each append stores 8 bytes.
class BitWriter {
 public:
  explicit BitWriter(std::uint8_t* out) : out_(out) {}

  /// `width` is at most `max_unaligned_width`.
  [[gnu::always_inline]] void append(std::uint64_t field, unsigned width) {
    pending_ |= field << filled_;
    filled_ += width;
    store(out_, pending_);
    out_ += filled_ / 8;
    pending_ >>= filled_ & ~7U;
    filled_ %= 8;
  }

 private:
  std::uint8_t* out_;
  std::uint64_t pending_ = 0;
  unsigned filled_ = 0;
};

template <class Stored>
void gather_as(const std::uint8_t* field, std::size_t stride, std::span<std::uint64_t> values) {
  std::uint64_t* const end = values.data() + values.size();
#pragma GCC unroll 8
  for (std::uint64_t* value = values.data(); value != end; ++value, field += stride) {
    *value = load<Stored>(field);
  }
}

inline void gather(Bytes bytes, std::size_t stride, std::size_t size,
                   std::span<std::uint64_t> values) {
  switch (size) {
    case 1:
      return gather_as<std::uint8_t>(bytes.data(), stride, values);
    case 2:
      return gather_as<std::uint16_t>(bytes.data(), stride, values);
    case 4:
      return gather_as<std::uint32_t>(bytes.data(), stride, values);
    default:
      return gather_as<std::uint64_t>(bytes.data(), stride, values);
  }
}

/// Four fields this narrow make one append.
constexpr unsigned max_quartet_width = max_unaligned_width / 4;

[[gnu::always_inline]] inline Survey survey(const std::uint64_t* values, std::size_t count,
                                            std::uint64_t previous) {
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

[[gnu::always_inline]] inline std::uint64_t pack(const std::uint64_t* values, std::size_t count,
                                                 std::uint64_t previous, Coding coding,
                                                 std::uint8_t* out) {
  const std::uint64_t carried = coding.delta ? ~std::uint64_t{0} : 0;
  std::uint64_t all_bits = 0;
  const auto field = [&](std::size_t i) {
    const std::uint64_t predicted = (previous & carried) + coding.base;
    previous = values[i];
    all_bits |= previous - predicted;
    return (previous - predicted) >> coding.shift;
  };
  const unsigned width = coding.width;
  if (width > max_unaligned_width) {
    for (std::size_t i = 0; i < count; ++i) store(out + 8 * i, field(i));
    return all_bits;
  }
  BitWriter bits(out);
  std::size_t i = 0;
  for (; width <= max_quartet_width && i + 4 <= count; i += 4) {
    std::uint64_t quartet = field(i);
    quartet |= field(i + 1) << width;
    quartet |= field(i + 2) << (2 * width);
    quartet |= field(i + 3) << (3 * width);
    bits.append(quartet, 4 * width);
  }
  for (; i < count; ++i) bits.append(field(i), width);
  return all_bits;
}

[[gnu::always_inline]] inline std::uint64_t unpack(const std::uint8_t* in, std::size_t count,
                                                   std::uint64_t previous, Coding coding,
                                                   std::uint64_t* values) {
  const unsigned width = coding.width;
  const std::uint64_t mask = low_bits(width);
  const std::uint64_t carried = coding.delta ? ~std::uint64_t{0} : 0;
  const auto fields_from = [&](std::size_t i) {
    return load<std::uint64_t>(in + i * width / 8) >> (i * width % 8);
  };
  const std::uint64_t scale = std::uint64_t{1} << coding.shift;
  const auto put = [&](std::size_t i, std::uint64_t fields) {
    values[i] = previous = (fields & mask) * scale + coding.base + (previous & carried);
  };
  std::size_t i = 0;
  for (; width <= max_quartet_width && i + 4 <= count; i += 4) {
    std::uint64_t quartet = fields_from(i);
    put(i, quartet);
    put(i + 1, quartet >>= width);
    put(i + 2, quartet >>= width);
    put(i + 3, quartet >> width);
  }
  for (; i < count; ++i) put(i, fields_from(i));
  return previous;
}

}  // namespace telltale::format::portable

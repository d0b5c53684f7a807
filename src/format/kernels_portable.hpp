// The kernels in plain C++. They are inline so that a vector set can fall back on them, compiled
// with its own instructions.
#pragma once

#include "format/kernels.hpp"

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

[[gnu::always_inline]] inline void pack(const std::uint64_t* values, std::size_t count,
                                        std::uint64_t previous, Coding coding, std::uint8_t* out) {
  const std::uint64_t carried = coding.delta ? ~std::uint64_t{0} : 0;
  const auto field = [&](std::size_t i) {
    const std::uint64_t predicted = (previous & carried) + coding.base;
    previous = values[i];
    return (previous - predicted) >> coding.shift;
  };
  const unsigned width = coding.width;
  if (width > max_unaligned_width) {
    for (std::size_t i = 0; i < count; ++i) store(out + 8 * i, field(i));
    return;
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
}

[[gnu::always_inline]] inline void unpack(const std::uint8_t* in, std::size_t count,
                                          std::uint64_t previous, Coding coding,
                                          std::uint64_t* values) {
  const std::uint64_t mask = low_bits(coding.width);
  const auto term = [&](std::size_t i) {
    const std::size_t bit = i * coding.width;
    return (((load<std::uint64_t>(in + bit / 8) >> (bit % 8)) & mask) << coding.shift) +
           coding.base;
  };
  if (coding.delta) {
    for (std::size_t i = 0; i < count; ++i) values[i] = previous += term(i);
  } else {
    for (std::size_t i = 0; i < count; ++i) values[i] = term(i);
  }
}

}  // namespace telltale::format::portable

// Fields of any width, end to end and lowest bit first, one at a time.
#pragma once

#include "guest/format/bytes.hpp"

namespace telltale::format {

/// A field this wide lies within one 8-byte load at any bit offset. Wider ones take 64 bits.
constexpr unsigned max_unaligned_width = 56;

constexpr std::size_t packed_size(std::size_t count, unsigned width) {
  return (count * width + 7) / 8;
}

constexpr std::uint64_t low_bits(unsigned width) {
  return width >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << width) - 1;
}

/// Not std::popcount: that may need libgcc, which a host in another language may not link.
constexpr std::size_t count_bits(std::uint64_t bits) {
  bits -= bits >> 1 & 0x5555555555555555;
  bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
  return ((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

/// Each append stores 8 bytes.
class BitWriter {
 public:
  explicit BitWriter(std::uint8_t* out) : out_(out) {}

  /// `width` is at most `max_unaligned_width`, and the field fits it.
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

/// Loads 8 bytes.
inline std::uint64_t field_at(const std::uint8_t* packed, std::size_t index, unsigned width) {
  const std::size_t bit = index * width;
  return load<std::uint64_t>(packed + bit / 8) >> (bit % 8) & low_bits(width);
}

}  // namespace telltale::format

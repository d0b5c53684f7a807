// Bounded reading and writing of the format's primitives. Like all of src/guest/format this runs
// inside the host, so it neither allocates nor throws: a failure sticks, and is asked for at the
// end.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace telltale::format {

static_assert(std::endian::native == std::endian::little);

using Bytes = std::span<const std::uint8_t>;
using Buffer = std::span<std::uint8_t>;

template <class T>
T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store(void* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

inline Bytes as_bytes(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

constexpr std::uint64_t round_up(std::uint64_t size, std::uint64_t unit) {
  return (size + unit - 1) / unit * unit;
}

constexpr std::size_t max_number_size = 10;

/// Maps the two's complement of 0, -1, 1, -2 and so on to 0, 1, 2, 3.
constexpr std::uint64_t zigzag(std::uint64_t bits) { return (bits << 1) ^ (0 - (bits >> 63)); }
constexpr std::uint64_t unzigzag(std::uint64_t code) { return (code >> 1) ^ (0 - (code & 1)); }

/// LEB128, where there is known to be room. Returns its end.
inline std::uint8_t* put_unchecked_number(std::uint8_t* out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<std::uint8_t>(value | 0x80);
  *out++ = static_cast<std::uint8_t>(value);
  return out;
}

class ByteWriter {
 public:
  explicit ByteWriter(Buffer buffer) : buffer_(buffer) {}

  void raw(Bytes bytes) {
    if (bytes.size() > room()) {
      ok_ = false;
    } else if (!bytes.empty()) {
      std::memcpy(buffer_.data() + size_, bytes.data(), bytes.size());
      size_ += bytes.size();
    }
  }
  void byte(std::uint8_t value) { raw({&value, 1}); }
  /// LEB128.
  void number(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) byte(static_cast<std::uint8_t>(value | 0x80));
    byte(static_cast<std::uint8_t>(value));
  }
  /// Zigzag, then LEB128.
  void signed_number(std::int64_t value) { number(zigzag(static_cast<std::uint64_t>(value))); }
  void text(std::string_view value) {
    number(value.size());
    raw(as_bytes(value));
  }

  [[nodiscard]] bool ok() const { return ok_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t room() const { return buffer_.size() - size_; }
  [[nodiscard]] Bytes written() const { return buffer_.first(size_); }

 private:
  Buffer buffer_;
  std::size_t size_ = 0;
  bool ok_ = true;
};

/// After a failure every read gives zero or nothing.
class ByteReader {
 public:
  explicit ByteReader(Bytes bytes) : rest_(bytes) {}

  Bytes raw(std::uint64_t size) {
    if (size > rest_.size()) {
      fail();
      return {};
    }
    const Bytes taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }
  std::uint8_t byte() {
    const Bytes taken = raw(1);
    return taken.empty() ? 0 : taken[0];
  }
  std::uint64_t number() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const std::uint8_t next = byte();
      value |= std::uint64_t{next & 0x7fU} << shift;
      if (next < 0x80) return ok_ ? value : 0;
    }
    fail();
    return 0;
  }
  std::int64_t signed_number() { return static_cast<std::int64_t>(unzigzag(number())); }
  std::string_view text() { return as_text(raw(number())); }

  void fail() {
    ok_ = false;
    rest_ = {};
  }
  [[nodiscard]] bool ok() const { return ok_; }
  [[nodiscard]] Bytes rest() const { return rest_; }

 private:
  Bytes rest_;
  bool ok_ = true;
};

}  // namespace telltale::format

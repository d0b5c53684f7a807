// A feed's framing and primitive values. Everything is big-endian.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "formats/common/input/source.hpp"
#include "formats/common/warnings.hpp"
#include "guest/format/bytes.hpp"

namespace telltale::import::tuningfork {

constexpr std::string_view feed_magic = "\xca\xfe\xfe\xed\x2b\xad\x4d\xfb";
/// From a little-endian writer.
constexpr std::string_view swapped_feed_magic = "\xed\xfe\xfe\xca\xfb\x4d\xad\x2b";

/// After a failure every read gives zero or nothing.
class Body {
 public:
  explicit Body(std::string_view bytes) : reader_(format::as_bytes(bytes)) {}

  std::int32_t int32() {
    return static_cast<std::int32_t>(__builtin_bswap32(raw<std::uint32_t>()));
  }
  std::int64_t int64() {
    return static_cast<std::int64_t>(__builtin_bswap64(raw<std::uint64_t>()));
  }
  double real() { return std::bit_cast<double>(int64()); }
  /// As UTF-8, in the body itself or else in `scratch`.
  std::string_view text(std::string& scratch);
  std::string text() {
    std::string scratch;
    return std::string(text(scratch));
  }

  void fail() { reader_.fail(); }
  [[nodiscard]] bool ok() const { return reader_.ok(); }
  [[nodiscard]] std::size_t left() const { return reader_.rest().size(); }

 private:
  template <class T>
  T raw() {
    const format::Bytes bytes = reader_.raw(sizeof(T));
    return bytes.empty() ? 0 : format::load<T>(bytes.data());
  }

  format::ByteReader reader_;
};

enum class ChunkKind : std::int32_t {
  properties = 1,
  feedlets = 2,
  type_space = 3,
  types = 4,
  events = 5,
  strings = 6,
  heap_layout = 0x10064,
};

struct Chunk {
  ChunkKind kind{};
  std::string_view body;
  std::uint64_t body_offset = 0;
  bool whole = true;  ///< Otherwise a warning has said that its end is missing.
};

class Chunks {
 public:
  /// The writers' chunks reach 64 KiB.
  static constexpr std::size_t max_body_size = std::size_t{64} << 20;

  /// Refuses another version than 1.4. With null `warnings`, damage passes in silence.
  Chunks(const File& file, Warnings* warnings);

  /// Valid until the next call. After damage it goes on at the next chunk's magic number.
  std::optional<Chunk> next();
  [[nodiscard]] std::string where(std::uint64_t offset) const;
  [[nodiscard]] const Source& source() const { return source_; }

 private:
  void skip_to_magic();
  void report(std::string_view what) const;

  Source source_;
  Warnings* warnings_;
};

}  // namespace telltale::import::tuningfork

// Finds the values of a string, bytes or array field that an earlier row of the run had.
#pragma once

#include <algorithm>

#include "guest/format/checksum.hpp"
#include "guest/format/row_sorter.hpp"

namespace telltale::format {

class Repeats {
 public:
  Repeats(Carver& memory, std::size_t row_bytes)
      : table_(memory.take<std::uint16_t>(table_size)),
        keys_(memory.take<Key>(max_events_in(row_bytes))),
        offsets_(memory.take<std::uint32_t>(max_events_in(row_bytes))),
        lengths_(memory.take<std::uint64_t>(max_events_in(row_bytes))) {}

  /// Each of `values` is an offset in `rows`, above a length of 32 bits. It becomes which distinct
  /// value that is, from 1; or 0 if it is the next.
  void choose(Bytes rows, std::span<std::uint64_t> values) {
    rows_ = rows;
    count_ = size_ = 0;
    while (!(values = values.subspan(choose_usual(values))).empty()) {
      values[0] = find_awkward(static_cast<std::uint32_t>(values[0] >> 32), values[0] & UINT32_MAX);
      values = values.subspan(1);
    }
  }

  // Of the distinct values.
  [[nodiscard]] std::span<const std::uint64_t> lengths() const { return {lengths_, count_}; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] Bytes at(std::size_t index) const {
    return rows_.subspan(offsets_[index], lengths_[index]);
  }
  /// Puts them end to end. Returns the end.
  std::uint8_t* join(std::uint8_t* to) const {
    for (std::size_t i = 0; i < count_; ++i) to = std::copy_n(at(i).data(), lengths_[i], to);
    return to;
  }

 private:
  static constexpr unsigned table_bits = 12;
  static constexpr std::size_t table_size = std::size_t{1} << table_bits;
  static constexpr std::size_t end_size = 16;

  using End [[gnu::vector_size(end_size)]] = std::uint64_t;

  /// A value's first 16 bytes and its last 16, with zeros where it is shorter. Most values are all
  /// in their key, which is made and compared with no branch on their length.
  struct Key {
    End first;
    End last;

    [[nodiscard]] std::uint64_t hash() const {
      const End both = first + (last << 3);
      return (both[0] + std::rotl(both[1], 29)) * 0x9e3779b97f4a7c15;
    }
  };

  /// Reads at least `end_size` bytes.
  static Key key_of(const std::uint8_t* value, std::size_t length) {
    static constexpr std::array<std::uint64_t, 4> ones_then_zeros{UINT64_MAX, UINT64_MAX, 0, 0};
    const std::size_t kept = std::min(length, end_size);
    const auto mask =
        load<End>(reinterpret_cast<const std::uint8_t*>(ones_then_zeros.data()) + end_size - kept);
    return {load<End>(value) & mask, load<End>(value + (length - kept)) & mask};
  }

  /// The table is never cleared: an entry counts only if the value that it names is the same.
  [[nodiscard]] std::uint16_t& entry_for(std::uint64_t hash) const {
    return table_[hash >> (64 - table_bits)];
  }

  [[nodiscard]] bool holds(std::size_t known, const Key& key, std::size_t length) const {
    if (known >= count_) return false;
    const End difference = (key.first ^ keys_[known].first) | (key.last ^ keys_[known].last);
    return (difference[0] | difference[1] | (length ^ lengths_[known])) == 0;
  }

  std::size_t add(std::uint16_t& entry, const Key& key, std::uint32_t offset, std::size_t length) {
    entry = static_cast<std::uint16_t>(count_);
    keys_[count_] = key;
    offsets_[count_] = offset;
    lengths_[count_++] = length;
    size_ += length;
    return 0;
  }

  /// Returns how many it took: it stops at an awkward one.
  [[gnu::always_inline]] std::size_t choose_usual(std::span<std::uint64_t> values) {
    Repeats own = *this;  // In registers, as no store can change a copy.
    std::size_t i = 0;
    for (; i < values.size(); ++i) {
      const auto offset = static_cast<std::uint32_t>(values[i] >> 32);
      const std::size_t length = values[i] & UINT32_MAX;
      if (length > sizeof(Key) || offset + end_size > own.rows_.size()) break;
      const Key key = key_of(own.rows_.data() + offset, length);
      std::uint16_t& entry = own.entry_for(key.hash());
      const std::size_t known = entry;
      values[i] = __builtin_expect(own.holds(known, key, length), 1)
                      ? known + 1
                      : own.add(entry, key, offset, length);
    }
    count_ = own.count_;
    size_ = own.size_;
    return i;
  }

  /// For a value that is longer than its key, or too near the end of the rows.
  [[gnu::noinline]] std::size_t find_awkward(std::uint32_t offset, std::size_t length) {
    const Bytes value = rows_.subspan(offset, length);
    std::array<std::uint8_t, end_size> padded{};
    if (length < end_size) std::copy_n(value.data(), length, padded.begin());
    const Key key = key_of(length < end_size ? padded.data() : value.data(), length);
    // A value too large for a chunk is alone in its block.
    const bool is_hashed_whole = length > sizeof key && length < max_chunk_size;
    std::uint16_t& entry = entry_for(is_hashed_whole ? checksum(value) : key.hash());
    return holds(entry, key, length) && std::equal(value.begin(), value.end(), at(entry).begin())
               ? entry + 1U
               : add(entry, key, offset, length);
  }

  std::uint16_t* table_;
  Key* keys_;
  std::uint32_t* offsets_;
  std::uint64_t* lengths_;
  Bytes rows_;
  std::size_t count_ = 0;
  std::size_t size_ = 0;
};

}  // namespace telltale::format

// The encoder's first pass: checks a chunk's rows and sorts their places by run.
#pragma once

#include "format/bytes.hpp"
#include "format/row.hpp"

namespace telltale::format {

/// Hands out pieces of scratch memory. With no memory it only measures.
class Carver {
 public:
  explicit Carver(std::uint8_t* memory = nullptr) : memory_(memory) {}

  template <class T>
  T* take(std::size_t count) {
    T* piece = memory_ == nullptr ? nullptr : reinterpret_cast<T*>(memory_ + size_);
    size_ += round_up(count * sizeof(T), 64);
    return piece;
  }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  std::uint8_t* memory_;
  std::size_t size_ = 0;
};

/// Where a row starts. One that is larger than a chunk starts at 0.
using RowOffset = std::uint16_t;
static_assert(max_chunk_size - 1 <= UINT16_MAX);

constexpr std::size_t max_events_in(std::size_t row_bytes) {
  return (row_bytes < max_chunk_size ? row_bytes : max_chunk_size) / row_header_size;
}

struct SortedRun {
  const Layout* layout;
  std::uint32_t count;
  std::uint32_t end;  ///< In the sorted offsets.
  std::uint16_t tag;
  std::uint16_t fixed_size;  ///< Of a row, without its data.
  std::uint16_t data_limit;  ///< The most that a row's size may add to that.
  bool has_ticks;
};

class RowSorter {
 public:
  /// For up to `row_bytes` of rows.
  RowSorter(Carver& memory, std::size_t row_bytes);

  /// Takes rows up to the first that does not agree with its layout. Call it once.
  void sort(Bytes rows, const Layouts& layouts);

  /// In order of first appearance.
  [[nodiscard]] std::span<const SortedRun> runs() const { return {runs_, run_count_}; }
  [[nodiscard]] std::size_t count() const { return count_; }
  /// If not 0, all rows have one tag and this size, and the three lists below are not made.
  [[nodiscard]] std::size_t stride() const { return stride_; }

  /// Each event's run.
  [[nodiscard]] std::span<const std::uint64_t> order() const { return {order_, count_}; }
  [[nodiscard]] std::span<const std::uint64_t> ticks() const { return {ticks_, tick_count_}; }
  [[nodiscard]] std::span<const RowOffset> offsets(const SortedRun& run) const {
    return {sorted_ + run.end - run.count, run.count};
  }

 private:
  SortedRun* find_run(std::uint16_t tag, const Layouts& layouts);
  SortedRun* add_run(std::uint16_t tag, const Layouts& layouts);
  void take_large_row(Bytes rows, const Layouts& layouts);
  bool take_uniform_rows(Bytes rows, const Layouts& layouts);
  void take_rows(Bytes rows, const Layouts& layouts);
  void sort_offsets();
  [[nodiscard]] std::size_t first_row_with_bad_lengths(Bytes rows) const;

  std::uint16_t* run_of_tag_;
  SortedRun* runs_;
  std::uint64_t* order_;
  RowOffset* offsets_;
  RowOffset* sorted_;
  std::uint64_t* ticks_;
  std::size_t run_count_ = 0;
  std::size_t count_ = 0;
  std::size_t tick_count_ = 0;
  std::size_t stride_ = 0;
};

}  // namespace telltale::format

// The encoder's first pass: checks a chunk's rows and sorts their places by run.
#pragma once

#include "guest/format/kernels.hpp"
#include "guest/format/row.hpp"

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

/// The first pass meets rows that another core wrote, and the processor's own prefetching stops at
/// each page's end. The address may lie beyond the rows.
inline void prefetch(std::uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address));
}

struct SortedRun {
  /// The tag, and below it the size of a row without its data.
  std::uint32_t least_key = 0;
  std::uint32_t data_limit = 0;  ///< The most that a row's size may add to that.
  std::uint16_t count = 0;
  std::uint16_t end = 0;  ///< In the sorted offsets.
  bool has_ticks = false;
  const Layout* layout = nullptr;

  [[nodiscard]] std::uint16_t tag() const { return static_cast<std::uint16_t>(least_key >> 16); }
  [[nodiscard]] std::size_t fixed_size() const { return least_key & UINT16_MAX; }
};

class RowSorter {
 public:
  /// For up to `row_bytes` of rows.
  RowSorter(Carver& memory, std::size_t row_bytes, const Kernels& kernels);

  /// Takes rows up to the first that does not agree with its layout. Call it once.
  void sort(Bytes rows, const Layouts& layouts);

  /// In order of first appearance.
  [[nodiscard]] std::span<const SortedRun> runs() const { return {runs_, run_count_}; }
  [[nodiscard]] std::size_t count() const { return count_; }
  /// Each event's run.
  [[nodiscard]] std::span<const std::uint16_t> order() const { return {order_, count_}; }
  [[nodiscard]] std::span<const std::uint64_t> ticks() const { return {ticks_, tick_count_}; }
  [[nodiscard]] std::span<const RowOffset> offsets(const SortedRun& run) const {
    return {sorted_ + run.end - run.count, run.count};
  }

 private:
  bool add_run(std::uint16_t tag, const Layouts& layouts);
  void take_large_row(Bytes rows, const Layouts& layouts);
  void take_rows(Bytes rows, const Layouts& layouts);
  template <bool NearEnd>
  bool take_known_rows(Bytes rows, std::size_t& position);
  void sort_offsets();
  void keep_only_ticks();
  [[nodiscard]] std::size_t first_row_with_bad_lengths(Bytes rows) const;

  const Kernels& kernels_;
  std::uint16_t* run_of_tag_;  ///< Never cleared: an entry counts only if its run agrees.
  SortedRun* runs_;
  std::uint16_t* run_counts_;
  // By row.
  std::uint16_t* order_;
  RowOffset* offsets_;
  std::uint64_t* ticks_;
  RowOffset* sorted_;
  std::size_t run_count_ = 0;
  std::size_t count_ = 0;
  std::size_t tick_count_ = 0;
};

}  // namespace telltale::format

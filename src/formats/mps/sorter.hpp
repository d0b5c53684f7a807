// Puts records into time order in bounded memory.
//
// A log is a series of batches, each closed by an EventClockSync. Within a batch each kind's
// records stand together, newest first. Turning a batch round makes equal timestamps of one kind
// come out as they happened, and leaves at most seven sorted runs to merge.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "formats/mps/survey.hpp"
#include "formats/mps/table.hpp"

namespace telltale::import::mps {

class Sorter {
 public:
  /// A real batch is at most 28 KiB. This bounds a log that has been shuffled or has no syncs.
  static constexpr std::size_t max_held = std::size_t{48} << 20;

  Sorter(const Table& table, const Survey& survey);

  /// Copies what `Log::next` gave. True if it is time to `release`.
  bool add(std::string_view records);

  /// Calls `take` with every record held, oldest first.
  template <class Take>
  void release(Take take) {
    close_batch(entries_.size());
    sort(entries_);
    constexpr std::size_t lookahead = 64;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      if (i + lookahead < entries_.size())
        __builtin_prefetch(&bytes_[entries_[i + lookahead].second]);
      const char* const bytes = bytes_.data() + entries_[i].second;
      take(Record{&table_[Record{.bytes = bytes}.code()], bytes});
    }
    entries_.clear();
    bytes_.clear();
    batch_start_ = 0;
  }

 private:
  /// A timestamp, and where its record is in `bytes_`.
  using Entry = std::pair<std::uint64_t, std::size_t>;

  static constexpr auto is_earlier = [](const Entry& a, const Entry& b) {
    return a.first < b.first;
  };

  /// Turns it round up to `end`, a place in `entries_`, and sorts it while it is in the cache.
  void close_batch(std::size_t end);
  void sort(std::span<Entry> entries);
  void merge(Entry* first, Entry* middle, Entry* last);

  const Table& table_;
  const Definition* sync_;
  bool newest_first_;
  bool across_batches_;
  std::vector<char> bytes_;
  std::vector<Entry> entries_;
  std::size_t batch_start_ = 0;  ///< In `entries_`.
  std::vector<Entry*> run_starts_;
  std::vector<Entry> aside_;
};

}  // namespace telltale::import::mps

// Puts records into time order in bounded memory.
//
// A log is a series of batches, each closed by an EventClockSync. Within a batch each kind's
// records stand together, newest first. Turning a batch round makes equal timestamps of one kind
// come out as they happened, and leaves at most seven sorted runs to merge.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "import/mps/survey.hpp"
#include "import/mps/table.hpp"

namespace telltale::import::mps {

class Sorter {
 public:
  /// A real batch is at most 28 KiB. This bounds a log that has been shuffled or has no syncs.
  static constexpr std::size_t max_held = std::size_t{48} << 20;

  Sorter(const Table& table, const Survey& survey);

  /// Copies the record. True if it is time to `release`.
  bool add(const Record& record);

  /// Calls `take` with every record held, oldest first.
  template <class Take>
  void release(Take take) {
    sort();
    for (const Entry& entry : entries_) {
      take(Record{&table_[entry.code], bytes_.data() + entry.offset});
    }
    entries_.clear();
    used_ = batch_start_ = 0;
  }

 private:
  struct Entry {
    std::uint64_t ticks;
    std::uint32_t offset;
    std::uint16_t code;
  };

  void close_batch();
  void sort();

  const Table& table_;
  const Definition* sync_;
  bool newest_first_;
  bool across_batches_;
  std::vector<char> bytes_;
  std::size_t used_ = 0;
  std::vector<Entry> entries_;
  std::size_t batch_start_ = 0;  ///< In `entries_`.
  std::vector<Entry> merged_;
};

}  // namespace telltale::import::mps

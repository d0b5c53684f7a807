// A grid's marks, packed to about seven bytes each. Summaries stay in memory up to a budget; the
// rest go to a temporary file, so a larger trace costs disk and not memory.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "viewer/timeline/grid.hpp"
#include "viewer/timeline/names.hpp"

namespace telltale::view {

/// Must outlive its summaries. Any thread may use it.
class SummaryStore {
 public:
  /// The file is made in `folder` and has no name there.
  SummaryStore(const std::string& folder, std::size_t budget);
  SummaryStore(const SummaryStore&) = delete;
  SummaryStore& operator=(const SummaryStore&) = delete;
  ~SummaryStore();

  [[nodiscard]] std::uint64_t bytes_spilled() const { return spilled_; }

 private:
  friend class Summary;

  std::size_t budget_;
  std::atomic<std::size_t> held_ = 0;
  std::atomic<std::uint64_t> spilled_ = 0;
  int file_ = -1;
};

class Summary {
 public:
  /// Throws if the file cannot be written.
  Summary(SummaryStore& store, RowSort row, const std::vector<Lane>& lanes, bool provisional);
  Summary(const Summary&) = delete;
  Summary& operator=(const Summary&) = delete;
  ~Summary();

  /// Adds the marks in the grid's window and, of counters, those before it.
  void paint(Grid& grid, Namer& namer) const;

  /// It holds a span that has not ended, so it is no good once the trace has grown.
  [[nodiscard]] bool provisional() const { return provisional_; }

  /// A lane that has marks and, if it is a counter's, the bounds of its levels.
  struct Extent {
    std::uint32_t lane = 0;
    float low = 0;
    float high = 0;
  };
  [[nodiscard]] const std::vector<Extent>& extents() const { return extents_; }

 private:
  void spill();

  SummaryStore& store_;
  RowSort row_;
  bool provisional_;
  std::vector<Extent> extents_;
  std::vector<std::uint8_t> packed_;  ///< Empty once spilled.
  std::size_t size_ = 0;
  std::uint64_t offset_ = 0;
};

}  // namespace telltale::view

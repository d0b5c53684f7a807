// What a screen can show of a row: in each lane, one mark for each cell of time.
//
// Cells are 2^shift nanoseconds long and start at multiples of that, so finer cells nest in coarser
// ones. A cell's mark does not depend on the order in which things were added. Together these make
// a picture that is put together from summaries the very picture that the events would give.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "viewer/timeline/intervals.hpp"

namespace telltale::view {

enum class LaneSort : std::uint8_t {
  instants,  ///< A mark is the first event of the cell's rarest type.
  spans,     ///< A mark is the longest span that starts in the cell.
  levels,    ///< A mark is the cell's last sample.
};

struct Mark {
  Time time = 0;
  /// A span's duration. For an instant, minus the number of events of its type. The heavier wins.
  std::int64_t weight = 0;
  std::uint64_t count = 0;  ///< Of all that the cell holds; 0 for an empty cell.
  std::uint32_t name = 0;
  float low = 0;
  float high = 0;
  float last = 0;

  bool operator==(const Mark&) const = default;
};

struct Lane {
  std::uint32_t number = 0;
  std::vector<Mark> marks;  ///< By time.

  bool operator==(const Lane&) const = default;
};

/// A stream has its instants in lane 0 and its spans, by depth, in those after it. Counters have a
/// lane for each line.
enum class RowSort : std::uint8_t { stream, counters };
constexpr std::uint32_t deepest_lane = 48;

constexpr LaneSort sort_of(RowSort row, std::uint32_t lane) {
  if (row == RowSort::counters) return LaneSort::levels;
  return lane == 0 ? LaneSort::instants : LaneSort::spans;
}

/// The least shift at which `window` is no more than `cells` cells long.
unsigned shift_for(Window window, std::uint64_t cells);

class Grid {
 public:
  /// `window` is widened to whole cells. One more cell takes all that is earlier.
  Grid(RowSort row, Window window, unsigned shift);

  [[nodiscard]] Window window() const { return window_; }
  [[nodiscard]] unsigned shift() const { return shift_; }

  /// The mark's time must be before the window's end.
  void add(std::uint32_t lane, const Mark& mark) {
    Mark& cell = cells_of(lane)[cell_of(mark.time)];
    const std::uint64_t count = cell.count + mark.count;
    if (cell.count == 0) {
      cell = mark;
    } else if (row_ == RowSort::counters) {
      add_level(cell, mark);
    } else if (mark.weight > cell.weight || (mark.weight == cell.weight && mark.time < cell.time)) {
      cell = mark;
    }
    cell.count = count;
  }
  /// Events of one type, of which only those in `within` count.
  void add_instants(std::span<const Time> times, Window within, std::uint32_t name,
                    std::int64_t weight);

  /// Those with any mark.
  [[nodiscard]] std::vector<Lane> lanes() const;

 private:
  static void add_level(Mark& cell, const Mark& mark);
  [[nodiscard]] std::size_t cell_of(Time time) const {
    return time < window_.from ? 0 : 1 + (Window{window_.from, time}.length() >> shift_);
  }
  Mark* cells_of(std::uint32_t lane) {
    if (lane >= lanes_.size() || lanes_[lane].empty()) open_lane(lane);
    return lanes_[lane].data();
  }
  void open_lane(std::uint32_t lane);

  RowSort row_;
  Window window_;
  unsigned shift_;
  std::vector<std::vector<Mark>> lanes_;
};

}  // namespace telltale::view

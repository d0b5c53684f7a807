#include "viewer/timeline/grid.hpp"

namespace telltale::view {

unsigned shift_for(Window window, std::uint64_t cells) {
  constexpr unsigned widest = 62;
  unsigned shift = 0;
  while (shift < widest && window.length() >> shift > cells) ++shift;
  return shift;
}

Grid::Grid(RowSort row, Window window, unsigned shift) : row_(row), shift_(shift) {
  const Time within_cell = (Time{1} << shift) - 1;
  window_ = {window.from & ~within_cell, trace::plus(trace::minus(window.to, 1) | within_cell, 1)};
}

void Grid::open_lane(std::uint32_t lane) {
  if (lane >= lanes_.size()) lanes_.resize(lane + 1);
  lanes_[lane].resize((window_.length() >> shift_) + 2);
}

void Grid::add_level(Mark& cell, const Mark& mark) {
  cell.low = std::min(cell.low, mark.low);
  cell.high = std::max(cell.high, mark.high);
  if (mark.time < cell.time) return;
  cell.time = mark.time;
  cell.last = mark.last;
}

void Grid::add_instants(std::span<const Time> times, Window within, std::uint32_t name,
                        std::int64_t weight) {
  // Neighbours mostly share a cell, so each run of them is added as one mark.
  for (std::size_t i = 0; i < times.size();) {
    const Time first = times[i++];
    if (!within.holds(first)) continue;
    const Time last = std::min(first | ((Time{1} << shift_) - 1), within.to - 1);
    const std::size_t second = i;
    while (i < times.size() && times[i] >= first && times[i] <= last) ++i;
    add(0, {.time = first, .weight = weight, .count = 1 + i - second, .name = name});
  }
}

std::vector<Lane> Grid::lanes() const {
  std::vector<Lane> lanes;
  for (std::uint32_t number = 0; number < lanes_.size(); ++number) {
    if (lanes_[number].empty()) continue;
    std::vector<Mark>& marks = lanes.emplace_back(Lane{number, {}}).marks;
    std::ranges::copy_if(lanes_[number], std::back_inserter(marks),
                         [](const Mark& mark) { return mark.count != 0; });
  }
  return lanes;
}

}  // namespace telltale::view

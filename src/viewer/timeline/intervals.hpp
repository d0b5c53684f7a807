// Finds the items of a list that overlap a window. It is quick if neighbours in the list are mostly
// neighbours in time, and right in any case.
#pragma once

#include <algorithm>
#include <vector>

#include "trace/load/clock.hpp"

namespace telltale::view {

using trace::Time;

/// From `from`, inclusive, to `to`, exclusive.
struct Window {
  Time from = trace::latest_time;
  Time to = trace::earliest_time;

  [[nodiscard]] bool empty() const { return from >= to; }
  [[nodiscard]] bool holds(Time time) const { return time >= from && time < to; }
  [[nodiscard]] bool overlaps(Window other) const { return from < other.to && other.from < to; }
  [[nodiscard]] std::uint64_t length() const {
    return empty() ? 0 : static_cast<std::uint64_t>(to) - static_cast<std::uint64_t>(from);
  }
  void cover(Window other) { *this = {std::min(from, other.from), std::max(to, other.to)}; }
};

/// An instant, or a span of no length, takes up one nanosecond.
inline Window window_of(Time time, Time duration) {
  return {time, trace::plus(time, std::max<Time>(duration, 1))};
}

template <class Item, Window (*bounds_of)(const Item&)>
class Intervals {
 public:
  Intervals() = default;
  explicit Intervals(std::vector<Item> items)
      : items_(std::move(items)),
        groups_(items_.size() / group + 1),
        regions_(groups_.size() / group + 1) {
    for (std::size_t i = 0; i < items_.size(); ++i) groups_[i / group].cover(bounds_of(items_[i]));
    for (std::size_t i = 0; i < groups_.size(); ++i) regions_[i / group].cover(groups_[i]);
  }

  [[nodiscard]] const std::vector<Item>& all() const { return items_; }

  /// In the list's order.
  template <class Visit>
  void for_each_in(Window window, Visit&& visit) const {
    for (std::size_t i = 0; i < items_.size();) {
      if (!regions_[i / group / group].overlaps(window)) {
        i += group * group;
      } else if (!groups_[i / group].overlaps(window)) {
        i += group;
      } else {
        for (const std::size_t end = std::min(i + group, items_.size()); i < end; ++i) {
          if (bounds_of(items_[i]).overlaps(window)) visit(items_[i]);
        }
      }
    }
  }

 private:
  static constexpr std::size_t group = 64;

  std::vector<Item> items_;
  std::vector<Window> groups_;
  std::vector<Window> regions_;
};

}  // namespace telltale::view

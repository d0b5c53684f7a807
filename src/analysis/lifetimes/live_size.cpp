#include "analysis/lifetimes/live_size.hpp"

#include <algorithm>

namespace telltale::lifetimes {

void LiveSize::born(const Birth& birth) {
  if (birth.space == Space::existing) existing_ = {0, birth.time, live_ += birth.size};
  if (!birth.counts_as_allocated() || birth.size == 0) return;
  Allocation& allocation = open_.emplace_back();
  allocation.end = birth.bytes + birth.size;
  allocation.time = birth.time;
}

void LiveSize::died(const Birth& birth, const Moment& moment) {
  if (birth.space == Space::boot || birth.latest_size == 0) return;
  // However early its death is said to be, an object needs room when it is allocated.
  shrink(birth.latest_size,
         std::max(moment.bytes, birth.bytes + (birth.counts_as_allocated() ? birth.size : 0)));
}

void LiveSize::resized(const Birth& birth, std::uint64_t old_size, const Moment& moment) {
  if (birth.latest_size > old_size)
    open_.push_back({moment.bytes + birth.latest_size - old_size, moment.time});
  if (birth.latest_size < old_size && birth.space != Space::boot)
    shrink(old_size - birth.latest_size, moment.bytes);
}

void LiveSize::shrink(std::uint64_t size, std::uint64_t bytes) {
  if (first_open_ == open_.size() || bytes < open_[first_open_].end) {
    live_ -= size;
    return;
  }
  if (bytes >= open_.back().end) {
    last_found_ = open_.size() - 1;
  } else if (open_[last_found_].end != bytes) {
    const auto after =
        std::partition_point(open_.begin() + static_cast<std::ptrdiff_t>(first_open_), open_.end(),
                             [&](const Allocation& allocation) { return allocation.end <= bytes; });
    last_found_ = after - open_.begin() - 1;
  }
  open_[last_found_].dying += size;
}

void LiveSize::caught_up(std::uint64_t bytes) {
  for (; first_open_ < open_.size() && open_[first_open_].end < bytes; ++first_open_) {
    const Allocation& allocation = open_[first_open_];
    live_ += allocation.end - allocated_;
    allocated_ = allocation.end;
    const LivePoint point{allocated_, allocation.time, live_};
    live_ -= allocation.dying;
    if (point.time < from_) continue;
    if (allocated_ >= part_end_) {
      part_end_ = (allocated_ / step_ + 1) * step_;
      curve_.push_back(point);
    } else if (point.live > curve_.back().live) {
      curve_.back() = point;
    }
  }
  if (first_open_ > open_.size() / 2) {
    open_.erase(open_.begin(), open_.begin() + static_cast<std::ptrdiff_t>(first_open_));
    first_open_ = last_found_ = 0;
  }
}

LivePoint LiveSize::peak() const {
  const auto highest =
      std::max_element(curve_.begin(), curve_.end(),
                       [](const LivePoint& a, const LivePoint& b) { return a.live < b.live; });
  return highest == curve_.end() || highest->live < existing_.live ? existing_ : *highest;
}

}  // namespace telltale::lifetimes

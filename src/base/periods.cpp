#include "base/periods.hpp"

#include <algorithm>
#include <iterator>

namespace telltale {
inline namespace base {

Periods::Periods(std::vector<Period> periods) : parts_(std::move(periods)) {
  if (!std::is_sorted(parts_.begin(), parts_.end())) std::sort(parts_.begin(), parts_.end());
  std::size_t kept = 0;
  for (const Period period : parts_) {
    if (period.length() <= 0) continue;
    if (kept != 0 && period.from <= parts_[kept - 1].to) {
      parts_[kept - 1].to = std::max(parts_[kept - 1].to, period.to);
    } else {
      parts_[kept++] = period;
    }
  }
  parts_.resize(kept);
  before_.reserve(kept + 1);
  for (const Period& part : parts_) before_.push_back(before_.back() + part.length());
}

Time Periods::upto(Time moment) const {
  const auto after = std::partition_point(parts_.begin(), parts_.end(),
                                          [&](const Period& part) { return part.from < moment; });
  if (after == parts_.begin()) return 0;
  return before_[after - parts_.begin()] - std::max<Time>(0, std::prev(after)->to - moment);
}

Time Periods::total_outside(const Periods& other) const {
  Time outside = total();
  for (const Period& part : other.parts_) outside -= covered(part);
  return outside;
}

Periods Periods::with(const Periods& other) const {
  std::vector<Period> both(parts_.size() + other.parts_.size());
  std::merge(parts_.begin(), parts_.end(), other.parts_.begin(), other.parts_.end(), both.begin());
  return Periods(std::move(both));
}

// A window that starts between parts loses nothing by sliding right, and one that starts inside a
// part loses nothing by sliding left. So some fullest window starts where a part does, or else is
// the last that fits.
Periods::Window Periods::fullest_window(Time length, Period bounds) const {
  const Time last_start = bounds.to - length;
  Window fullest{.from = bounds.from};
  std::size_t after = 0;
  for (std::size_t i = 0; i < parts_.size() && parts_[i].from <= last_start; ++i) {
    const Time end = parts_[i].from + length;
    while (after < parts_.size() && parts_[after].from <= end) ++after;
    const Time amount = before_[after] - before_[i] - std::max<Time>(0, parts_[after - 1].to - end);
    if (amount > fullest.covered) fullest = {parts_[i].from, amount};
    if (amount == length) break;
  }
  const Time at_end = covered({last_start, bounds.to});
  return at_end > fullest.covered ? Window{last_start, at_end} : fullest;
}

}  // namespace base
}  // namespace telltale

#include "control/observe/pace.hpp"

#include <algorithm>

namespace telltale::control::observe {

void Pace::account(Time elapsed, Time cost) {
  // 4%, which leaves some of the promised 5% to the rest of `record`.
  constexpr Time time_per_cost = 25;
  constexpr Time longest_interval = 10 * second;
  savings_ = std::clamp(savings_ + elapsed / time_per_cost - cost, -most_savings, most_savings);
  // One dear look says little about the next.
  usual_cost_ += (std::min(cost, 4 * usual_cost_ + interval_ / time_per_cost) - usual_cost_) / 8;

  const Time affordable = usual_cost_ * time_per_cost;
  const Time longer = interval_ * 3 / 2;
  const Time shorter = std::max(shortest_interval, (interval_ * 2 + 2) / 3);
  if (savings_ < 0 && affordable > interval_) {
    interval_ = std::min(longer, longest_interval);
  } else if (affordable < shorter * 9 / 10) {
    interval_ = shorter < shortest_interval * 5 / 4 ? shortest_interval : shorter;
  }
}

}  // namespace telltale::control::observe

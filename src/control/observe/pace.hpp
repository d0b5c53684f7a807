// How often to look: every 5 ms, or as often as a small share of a processor pays for.
#pragma once

#include "control/observe/kernel/files.hpp"

namespace telltale::control::observe {

class Pace {
 public:
  static constexpr Time shortest_interval = 5 * millisecond;

  /// `cost` is the watcher's processor time since the last call, `elapsed` ago.
  void account(Time elapsed, Time cost);
  [[nodiscard]] Time interval() const { return interval_; }

 private:
  /// Pays for what is dear only once, such as reading a large program's unwind table.
  static constexpr Time most_savings = 25 * millisecond;

  Time interval_ = shortest_interval;
  Time savings_ = most_savings;
  Time usual_cost_ = 0;
};

}  // namespace telltale::control::observe

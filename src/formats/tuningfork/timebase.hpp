// From a feed's ticks to nanoseconds.
#pragma once

#include <algorithm>
#include <cstdint>

#include "formats/common/output.hpp"

namespace telltale::import::tuningfork {

class Timebase {
 public:
  static constexpr std::int64_t nanoseconds_per_second = 1'000'000'000;

  /// The feed's origin is kept, unless its first event lies too far from it.
  Timebase(std::int64_t frequency, std::int64_t first_ticks)
      : frequency_(frequency),
        whole_tick_(nanoseconds_per_second % frequency == 0 ? nanoseconds_per_second / frequency
                                                            : 0) {
    const trace::Time first = time_of(first_ticks);
    if (first > max_time / 2 || first < -max_time / 2) origin_ = first_ticks;
  }

  [[nodiscard]] trace::Time time_of(std::int64_t ticks) const {
    const Wide elapsed = Wide{ticks} - origin_;
    const Wide time =
        whole_tick_ != 0 ? elapsed * whole_tick_ : elapsed * nanoseconds_per_second / frequency_;
    return static_cast<trace::Time>(std::clamp<Wide>(time, -max_time, max_time));
  }

  /// Whether a time gives back the timestamp that it came from.
  [[nodiscard]] bool lossless() const { return whole_tick_ != 0 && origin_ == 0; }

 private:
  using Wide = __int128;

  std::int64_t frequency_;
  std::int64_t whole_tick_;  ///< In nanoseconds; 0 if it is not a whole number of them.
  std::int64_t origin_ = 0;
};

}  // namespace telltale::import::tuningfork

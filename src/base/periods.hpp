// Sets of moments, and the minimum mutator utilisation that follows from them.
#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <vector>

namespace telltale {
inline namespace base {

/// Nanoseconds.
using Time = std::int64_t;

/// From `from` up to, but not including, `to`.
struct Period {
  Time from = 0;
  Time to = 0;

  [[nodiscard]] Time length() const { return to - from; }
  auto operator<=>(const Period&) const = default;
};

/// A window that leaves nothing out. It is too long for `length`.
inline constexpr Period all_time{std::numeric_limits<Time>::min(),
                                 std::numeric_limits<Time>::max()};

/// The union of some periods.
class Periods {
 public:
  struct Window {
    Time from = 0;
    Time covered = 0;
  };

  Periods() = default;
  explicit Periods(std::vector<Period> periods);

  /// In order, with a gap between any two.
  [[nodiscard]] const std::vector<Period>& parts() const { return parts_; }
  [[nodiscard]] Time total() const { return before_.back(); }
  [[nodiscard]] Time covered(Period period) const { return upto(period.to) - upto(period.from); }
  [[nodiscard]] Time total_outside(const Periods& other) const;
  [[nodiscard]] Periods with(const Periods& other) const;

  /// A window of `length` inside `bounds` that no other such window covers more of. `bounds` must
  /// hold all the parts and be at least `length` long.
  [[nodiscard]] Window fullest_window(Time length, Period bounds) const;

 private:
  [[nodiscard]] Time upto(Time moment) const;

  std::vector<Period> parts_;
  std::vector<Time> before_{0};  ///< The length of the first i parts.
};

}  // namespace base
}  // namespace telltale

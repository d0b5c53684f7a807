// The live size after every allocation, from deaths that arrive late and out of order. It keeps
// only the allocations since the deaths last caught up.
#pragma once

#include <cstdint>
#include <vector>

#include "analysis/lifetimes/lifetime.hpp"
#include "base/big_vector.hpp"

namespace telltale::lifetimes {

struct LivePoint {
  std::uint64_t allocated = 0;
  trace::Time time = 0;
  std::uint64_t live = 0;
};

/// Boot objects are left out.
class LiveSize final : public Observer {
 public:
  /// The curve has the highest point of each of `points` equal parts of `allocated`, but none
  /// before the time `from`.
  LiveSize(std::uint64_t allocated, std::uint64_t points, trace::Time from)
      : step_(allocated / points + 1), from_(from) {}

  void born(const Birth& birth) override;
  void died(const Birth& birth, const Moment& moment) override;
  void resized(const Birth& birth, std::uint64_t old_size, const Moment& moment) override;
  void caught_up(std::uint64_t bytes) override;

  [[nodiscard]] const std::vector<LivePoint>& curve() const { return curve_; }
  [[nodiscard]] LivePoint peak() const;

 private:
  struct Allocation {
    std::uint64_t end = 0;  ///< Bytes allocated, with this one.
    trace::Time time = 0;
    std::uint64_t dying = 0;  ///< Bytes that die before the next.
  };

  void shrink(std::uint64_t size, std::uint64_t bytes);

  std::uint64_t step_;
  trace::Time from_;
  BigVector<Allocation> open_;
  std::size_t first_open_ = 0;
  std::size_t last_found_ = 0;
  std::uint64_t allocated_ = 0;  ///< These two as of the allocation before `first_open_`.
  std::uint64_t live_ = 0;
  std::uint64_t part_end_ = 0;
  LivePoint existing_;
  std::vector<LivePoint> curve_;
};

}  // namespace telltale::lifetimes

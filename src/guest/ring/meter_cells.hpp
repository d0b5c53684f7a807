// Meters' figures in the ring, so that the tender can write them while the host is idle, and a
// crash keeps them. The host's own copy, which outlives recordings, is in recorder/emit/meters.
#pragma once

#include "guest/ring/shared.hpp"

namespace telltale::ring {

constexpr std::size_t max_meters = 16384;

/// Neumaier's sum: `error` keeps what is too small to change `rounded`.
struct CompensatedSum {
  double rounded;
  double error;

  void add(double term) {
    const double sum = rounded + term;
    const bool term_is_smaller = __builtin_fabs(rounded) >= __builtin_fabs(term);
    if (__builtin_isfinite(sum) != 0) {
      error += term_is_smaller ? (rounded - sum) + term : (term - sum) + rounded;
    }
    rounded = sum;
  }
  [[nodiscard]] double value() const { return rounded + error; }
};

/// Welford's running mean and sum of squared deviations. The mean's steps shrink as the count
/// grows, so it would stand still if it were not compensated.
struct MeterFigures {
  std::uint64_t count;
  CompensatedSum total;
  double minimum;
  double maximum;
  CompensatedSum mean;
  double squares;

  /// Chan's formula; adding one value is the case where `other.count` is 1.
  void merge(const MeterFigures& other) {
    if (other.count == 0) return;
    if (count == 0) {
      *this = other;
      return;
    }
    minimum = std::min(minimum, other.minimum);
    maximum = std::max(maximum, other.maximum);
    const double distance = (other.mean.rounded - mean.rounded) + (other.mean.error - mean.error);
    const double share =
        static_cast<double>(other.count) / static_cast<double>(count + other.count);
    squares += other.squares + distance * (distance * (share * static_cast<double>(count)));
    mean.add(distance * share);
    count += other.count;
    total.add(other.total.rounded);
    total.error += other.total.error;
  }
};

/// The fields of a `telltale.meter` event, as they lie in its row.
struct [[gnu::packed]] MeterFields {
  std::uint32_t name;
  std::uint64_t owner;
  std::uint32_t unit;
  std::uint64_t serial;
  std::uint64_t count;
  double total;
  double minimum;
  double maximum;
  double mean;
  double variance;
};

struct MeterIdentity {
  std::uint64_t serial;  ///< Tells it from the meters that had its index before; 0 once closed.
  std::uint64_t owner;
  std::uint32_t name;
  std::uint32_t unit;
  std::uint64_t index;

  [[nodiscard]] MeterFields with(const MeterFigures& all) const {
    return {name,
            owner,
            unit,
            serial,
            all.count,
            all.total.value(),
            all.minimum,
            all.maximum,
            all.mean.value(),
            all.count == 0 ? 0 : all.squares / static_cast<double>(all.count)};
  }
};

/// A value with one writer at a time, who fills the copy that is not current. So a reader has a
/// whole one even if the writer is stopped or dead.
template <class T>
class Alternating {
 public:
  void set(const T& value) {
    const std::uint64_t next = version_.get() + 1;
    before_overwriting();
    copies_[next % 2].set(value);
    version_.release(next);  // Pairs with the acquire in `get`.
  }
  /// If the writer outruns it time after time, the value may be torn.
  [[nodiscard]] T get() const {
    for (int tries_left = max_retries;; --tries_left) {
      const std::uint64_t seen = version_.acquire();
      const T value = copies_[seen % 2].get();
      before_validating();
      if (version_.get() == seen || tries_left == 0) return value;
    }
  }

 private:
  Shared<std::uint64_t> version_;
  std::array<Optimistic<T>, 2> copies_;
};

/// One shard of one meter: what the threads that took that shard have added.
struct alignas(64) MeterCell {
  struct Part {
    MeterIdentity meter;
    MeterFigures figures;
  };
  Alternating<Part> part;               ///< By the thread that holds the shard.
  Shared<std::uint64_t> count_written;  ///< By the tender.
};

}  // namespace telltale::ring

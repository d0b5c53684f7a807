// Summarises any number of values in a few kilobytes.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace telltale::lifetimes {

class Distribution {
 public:
  void add(std::uint64_t value, std::uint64_t times = 1) {
    const std::size_t bucket = bucket_of(value);
    if (bucket >= buckets_.size()) [[unlikely]]
      extend_to(bucket);
    buckets_[bucket] += times;
    count_ += times;
    sum_ += __uint128_t{value} * times;
    max_ = std::max(max_, value);
  }

  void merge(const Distribution& other) {
    buckets_.resize(std::max(buckets_.size(), other.buckets_.size()));
    for (std::size_t i = 0; i < other.buckets_.size(); ++i) buckets_[i] += other.buckets_[i];
    count_ += other.count_;
    sum_ += other.sum_;
    max_ = std::max(max_, other.max_);
  }

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] std::uint64_t max() const { return max_; }
  [[nodiscard]] double mean() const {
    return count_ == 0 ? 0 : static_cast<double>(sum_) / static_cast<double>(count_);
  }

  /// The least value with `percent` of all at or below it, rounded down to five binary digits.
  [[nodiscard]] std::uint64_t percentile(std::uint64_t percent) const {
    std::uint64_t seen = 0;
    for (std::size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
      seen += buckets_[bucket];
      if (seen != 0 && seen * 100 >= count_ * percent) return least_in(bucket);
    }
    return 0;
  }

 private:
  static constexpr std::size_t steps = 16;  ///< Buckets for each doubling.

  [[gnu::noinline]] void extend_to(std::size_t bucket) { buckets_.resize(bucket + 1); }

  static std::size_t bucket_of(std::uint64_t value) {
    const std::size_t shift = std::bit_width(value / steps | 1) - 1;
    return shift * steps + (value >> shift);
  }
  static std::uint64_t least_in(std::size_t bucket) {
    return bucket < steps ? bucket : (steps + bucket % steps) << (bucket / steps - 1);
  }

  std::vector<std::uint64_t> buckets_;
  std::uint64_t count_ = 0;
  __uint128_t sum_ = 0;
  std::uint64_t max_ = 0;
};

}  // namespace telltale::lifetimes

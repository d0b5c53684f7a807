// Durations, counted by value. Spans that are very many are short, so they take few values, and
// exact percentiles of a billion fit in megabytes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "model/key_index.hpp"
#include "telltale/model.hpp"

namespace telltale::analysis::spans {

struct Repeated {
  trace::Time duration = 0;
  std::uint64_t count = 0;
};

class Durations {
 public:
  void add(trace::Time duration, std::uint64_t count = 1) {
    count_ += count;
    // The first are only listed, as a trace may have a million names with one span each.
    constexpr std::size_t most_listed = 1024;
    if (values_.size() < most_listed) return values_.push_back({duration, count});
    if (!places_) places_ = std::make_unique<model::KeyIndex>();
    const std::size_t place = most_listed + (*places_)[{static_cast<std::uint64_t>(duration), 0}];
    if (place == values_.size()) values_.push_back({duration, 0});
    values_[place].count += count;
  }
  void add(const Durations& other) {
    for (const Repeated& value : other.values_) add(value.duration, value.count);
  }

  [[nodiscard]] std::uint64_t count() const { return count_; }
  /// In no order. A duration may be there more than once.
  [[nodiscard]] const std::vector<Repeated>& values() const { return values_; }

 private:
  std::vector<Repeated> values_;
  std::unique_ptr<model::KeyIndex> places_;
  std::uint64_t count_ = 0;
};

/// There must be some.
class Ranking {
 public:
  explicit Ranking(const Durations& durations)
      : values_(durations.values()), count_(durations.count()) {
    std::ranges::sort(values_, {}, &Repeated::duration);
  }

  /// The shortest has rank 1.
  [[nodiscard]] trace::Time at(std::uint64_t rank) const {
    auto value = values_.begin();
    for (; rank > value->count; ++value) rank -= value->count;
    return value->duration;
  }
  [[nodiscard]] trace::Time percentile(std::uint64_t percent) const {
    return at((count_ * percent + 99) / 100);
  }

 private:
  std::vector<Repeated> values_;
  std::uint64_t count_;
};

}  // namespace telltale::analysis::spans

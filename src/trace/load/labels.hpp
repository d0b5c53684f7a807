// What each address was called, and when.
#pragma once

#include <vector>

#include "guest/format/label_change.hpp"
#include "telltale/reader.hpp"
#include "trace/load/clock.hpp"

namespace telltale::trace {

class Labels {
 public:
  /// From `time` on, `change.address` has `change.symbol`. Moves are resolved: `from` is 0.
  struct Version {
    Time time = 0;
    format::LabelChange change{};
  };

  /// An event's place in its stream.
  struct Witness {
    std::uint64_t stream = 0;
    std::uint64_t sequence = 0;
    /// Its time was read from the clock or borrowed, so its place is the better guide.
    bool trust_place = false;
  };

  /// Changes come in any order, and take effect at `resolve`.
  void add(const format::LabelChange& change) { unresolved_.push_back({0, change}); }
  void resolve(const Clock& clock, const Correction& correction = {});
  /// Whether `versions[i]` had been replaced, or was a removal, before `time`.
  static bool is_over(const std::vector<Version>& versions, std::size_t i, Time time);
  /// Forgets the versions that were over by then.
  void forget_before(Time time);

  [[nodiscard]] bool empty() const { return versions_.empty() && unresolved_.empty(); }
  [[nodiscard]] std::size_t unresolved() const { return unresolved_.size(); }
  /// By address, then time, then serial.
  [[nodiscard]] const std::vector<Version>& versions() const { return versions_; }
  /// 0 for none.
  [[nodiscard]] std::uint32_t symbol(std::uint64_t address, Time time,
                                     const Witness& witness) const;

 private:
  void build_indexes();
  [[nodiscard]] std::pair<std::size_t, std::size_t> range_of(std::uint64_t address) const;

  std::vector<Version> unresolved_;
  std::vector<Version> versions_;
  /// An open hash table of each address's versions; an empty range is a free slot.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> ranges_;
  /// Within each address's range, positions in `versions_` by stream, then sequence.
  std::vector<std::uint32_t> by_place_;
};

}  // namespace telltale::trace

// The labels in force, by address, so that a file which begins in mid-recording can start with
// them.
//
// It is a series of ever larger hash tables, each taken into use when an address finds its bucket
// full in all before. A lookup reads whole buckets, so removal needs no tombstone. Any thread or
// handler may use it; the host orders calls that name one address.
#pragma once

#include <optional>

#include "guest/format/label_change.hpp"
#include "guest/ring/backing.hpp"
#include "guest/ring/shared.hpp"

namespace telltale::ring {

class LabelTable {
 public:
  static constexpr std::uint64_t max_levels = 5;
  static constexpr std::size_t size_for(std::uint64_t levels) {
    return first_bucket(levels) * sizeof(Bucket);
  }

  using Levels = std::array<std::uint8_t*, max_levels>;

  /// Each of the first `count` levels has the memory that `size_for` gives it.
  LabelTable(Shared<std::uint64_t>& levels_used, const Levels& levels, std::uint64_t count)
      : levels_used_(levels_used), memory_(levels), levels_(count) {}
  /// With its levels end to end.
  LabelTable(Shared<std::uint64_t>& levels_used, std::uint8_t* memory, std::uint64_t count)
      : levels_used_(levels_used), memory_{}, levels_(count) {
    for (std::uint64_t level = 0; level < count; ++level) memory_[level] = memory + size_for(level);
  }

  [[nodiscard]] std::optional<format::LabelChange> find(std::uint64_t address) const;
  /// False if there is no room.
  bool set(const format::LabelChange& label, Backing& backing);
  void remove(std::uint64_t address);

  template <class Visit>
  void for_each(Visit visit) const {
    for (std::uint64_t level = 0; level < used(); ++level) {
      for (const Bucket& bucket : buckets_of(level)) {
        for (std::size_t i = 0; i < bucket_size; ++i) {
          if (const auto label = bucket.read(i)) visit(*label);
        }
      }
    }
  }

 private:
  static constexpr std::size_t bucket_size = 16;
  struct Bucket {
    std::array<Shared<std::uint64_t>, bucket_size> addresses;  ///< 0 is free.
    std::array<Shared<std::uint64_t>, bucket_size> serials;    ///< 0 while it is written.
    std::array<Optimistic<format::LabelChange>, bucket_size> labels;

    [[nodiscard]] std::optional<format::LabelChange> read(std::size_t i) const;
    void write(std::size_t i, const format::LabelChange& label);
  };

  /// Level n has 64 times 4^n buckets.
  static constexpr std::size_t first_bucket(std::uint64_t level) {
    return 64 * ((std::size_t{1} << (2 * level)) - 1) / 3;
  }
  [[nodiscard]] std::uint64_t used() const { return std::min(levels_used_.load(), levels_); }
  [[nodiscard]] std::span<Bucket> buckets_of(std::uint64_t level) const {
    return {reinterpret_cast<Bucket*>(memory_[level]),
            first_bucket(level + 1) - first_bucket(level)};
  }
  [[nodiscard]] Bucket& bucket_for(std::uint64_t address, std::uint64_t level) const;
  /// The bucket and the place in it that hold `address`, or null.
  [[nodiscard]] std::pair<Bucket*, std::size_t> locate(std::uint64_t address) const;

  Shared<std::uint64_t>& levels_used_;
  Levels memory_;
  std::uint64_t levels_;
};

}  // namespace telltale::ring

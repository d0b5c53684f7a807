// A value for each of some addresses, with no lock and no allocation.
//
// The host orders the calls that name one address, as it orders a block's allocation and its free.
// Calls for different addresses may run at once.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace telltale::probe {

template <int BucketBits>
class BlockTable {
 public:
  /// False if there is no room. Neither argument is 0.
  bool put(std::uintptr_t address, std::uint64_t value) {
    const std::size_t bucket = bucket_of(address);
    for (Slot& slot : buckets_[bucket]) {
      std::uintptr_t empty = 0;
      // Pairs with the release in `take`, which must have read the old value by now.
      if (!slot.address.compare_exchange_strong(empty, address, std::memory_order_acquire))
        continue;
      slot.value.store(value, std::memory_order_relaxed);
      filled_[bucket].fetch_add(1, std::memory_order_relaxed);
      return true;
    }
    return false;
  }

  /// Removes the address. 0 if it was not there.
  std::uint64_t take(std::uintptr_t address) {
    const std::size_t bucket = bucket_of(address);
    if (filled_[bucket].load(std::memory_order_relaxed) == 0) return 0;
    for (Slot& slot : buckets_[bucket]) {
      if (slot.address.load(std::memory_order_relaxed) != address) continue;
      const std::uint64_t value = slot.value.exchange(0, std::memory_order_relaxed);
      slot.address.store(0, std::memory_order_release);
      filled_[bucket].fetch_sub(1, std::memory_order_relaxed);
      return value;
    }
    return 0;
  }

  /// Values that come or go meanwhile may be missed.
  template <class Visit>
  void each_value(Visit visit) const {
    for (std::size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
      if (filled_[bucket].load(std::memory_order_relaxed) == 0) continue;
      for (const Slot& slot : buckets_[bucket]) {
        if (const std::uint64_t value = slot.value.load(std::memory_order_relaxed)) visit(value);
      }
    }
  }

 private:
  struct Slot {
    std::atomic<std::uintptr_t> address;
    std::atomic<std::uint64_t> value;
  };

  static std::size_t bucket_of(std::uintptr_t address) {
    return address * 0x9e3779b97f4a7c15 >> (64 - BucketBits);
  }

  std::array<std::array<Slot, 8>, 1 << BucketBits> buckets_{};
  /// Small enough to stay in the cache, so that most misses touch nothing else.
  std::array<std::atomic<std::uint8_t>, 1 << BucketBits> filled_{};
};

}  // namespace telltale::probe

// A hash table from integers to non-zero 32-bit values. An empty one owns no memory, so every
// object of a shadow heap can have its own.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <utility>

namespace telltale::lifetimes {

template <std::unsigned_integral Key>
class IntegerMap {
 public:
  [[nodiscard]] std::uint32_t size() const { return size_; }

  /// 0 if `key` is absent.
  [[nodiscard]] std::uint32_t find(Key key) const {
    return size_ == 0 ? 0 : entries_[place_of(key)].value;
  }

  /// Inlined by force, or GCC drops the call as having no effect.
  [[gnu::always_inline]] void prefetch(Key key) const {
    if (size_ != 0) __builtin_prefetch(&entries_[home_of(key)]);
  }

  /// Returns the value that `key` had. Storing 0 removes it.
  std::uint32_t exchange(Key key, std::uint32_t value) {
    if (value == 0) return remove(key);
    if (size_ * std::size_t{3} >= capacity() * 2) grow();
    Entry& entry = entries_[place_of(key)];
    entry.key = key;
    size_ += entry.value == 0 ? 1 : 0;
    return std::exchange(entry.value, value);
  }

  void clear() {
    entries_.reset();
    size_ = bits_ = 0;
  }

  /// Calls `visit(key, value)`, which must not change the map.
  template <class Visit>
  void each(const Visit& visit) const {
    for (std::size_t i = 0; i < capacity(); ++i) {
      if (entries_[i].value != 0) visit(entries_[i].key, entries_[i].value);
    }
  }

 private:
  struct Entry {
    Key key = 0;
    std::uint32_t value = 0;
  };

  [[nodiscard]] std::size_t capacity() const { return bits_ == 0 ? 0 : std::size_t{1} << bits_; }
  [[nodiscard]] std::size_t home_of(Key key) const {
    // Folding first keeps keys apart that differ only in their top bits.
    const std::uint64_t wide = key;
    return ((wide ^ (wide >> 32)) * 0x9e3779b97f4a7c15) >> (64 - bits_);
  }
  [[nodiscard]] std::size_t after(std::size_t place) const {
    return (place + 1) & ((std::size_t{1} << bits_) - 1);
  }
  [[nodiscard]] std::size_t place_of(Key key) const {
    std::size_t place = home_of(key);
    while (entries_[place].value != 0 && entries_[place].key != key) place = after(place);
    return place;
  }

  std::uint32_t remove(Key key) {
    if (size_ == 0) return 0;
    std::size_t hole = place_of(key);
    const std::uint32_t removed = entries_[hole].value;
    if (removed == 0) return 0;
    // Later entries of the run move up, unless that would put them before their home.
    const std::size_t mask = capacity() - 1;
    for (std::size_t place = after(hole); entries_[place].value != 0; place = after(place)) {
      if (((place - home_of(entries_[place].key)) & mask) >= ((place - hole) & mask)) {
        entries_[std::exchange(hole, place)] = entries_[place];
      }
    }
    entries_[hole].value = 0;
    --size_;
    return removed;
  }

  void grow() {
    const std::size_t old_capacity = capacity();
    bits_ = bits_ == 0 ? 3 : bits_ + 1;
    const auto old = std::exchange(entries_, std::make_unique<Entry[]>(capacity()));
    for (std::size_t i = 0; i < old_capacity; ++i) {
      if (old[i].value != 0) entries_[place_of(old[i].key)] = old[i];
    }
  }

  std::unique_ptr<Entry[]> entries_;
  std::uint32_t size_ = 0;
  std::uint32_t bits_ = 0;
};

}  // namespace telltale::lifetimes

// Numbers keys from 0, in the order in which they are first seen.
#pragma once

#include <cstdint>
#include <vector>

namespace telltale::model {

struct Key {
  std::uint64_t first = 0;
  std::uint64_t second = 0;

  bool operator==(const Key&) const = default;
};

constexpr std::uint64_t pair_of(std::uint32_t high, std::uint32_t low) {
  return std::uint64_t{high} << 32 | low;
}

class KeyIndex {
 public:
  /// A new key gets `size()`.
  [[gnu::always_inline]] std::uint32_t operator[](const Key& key) {
    const std::size_t slot = slot_of(key);
    return slots_[slot] != vacant ? slots_[slot] : add(key, slot);
  }
  /// Not below `size()` for an unknown key.
  [[nodiscard]] std::uint32_t find(const Key& key) const { return slots_[slot_of(key)]; }
  [[nodiscard]] bool contains(const Key& key) const { return slots_[slot_of(key)] != vacant; }

  [[nodiscard]] std::size_t size() const { return keys_.size(); }
  [[nodiscard]] const Key& key(std::size_t index) const { return keys_[index]; }
  void clear() {
    keys_.clear();
    resize(first_bits);
  }

 private:
  static constexpr std::uint32_t vacant = ~std::uint32_t{0};
  static constexpr int first_bits = 8;

  [[nodiscard]] std::size_t home(const Key& key) const {
    return (key.first * 0x9e3779b97f4a7c15 + key.second * 0xd6e8feb86659fd93) >> (64 - bits_);
  }

  [[nodiscard, gnu::always_inline]] std::size_t slot_of(const Key& key) const {
    std::size_t slot = home(key);
    while (slots_[slot] != vacant && keys_[slots_[slot]] != key) {
      slot = (slot + 1) & (slots_.size() - 1);
    }
    return slot;
  }

  [[gnu::noinline]] std::uint32_t add(Key key, std::size_t slot) {
    const auto index = slots_[slot] = static_cast<std::uint32_t>(keys_.size());
    keys_.push_back(key);
    if (keys_.size() * 3 > slots_.size()) resize(bits_ + 1);
    return index;
  }

  void resize(int bits) {
    bits_ = bits;
    slots_.assign(std::size_t{1} << bits, vacant);
    for (std::uint32_t index = 0; index < keys_.size(); ++index) {
      slots_[slot_of(keys_[index])] = index;
    }
  }

  int bits_ = first_bits;
  std::vector<std::uint32_t> slots_ = std::vector(std::size_t{1} << first_bits, vacant);
  std::vector<Key> keys_;
};

}  // namespace telltale::model

// What the probe knows about MPI's handles, in memory from malloc. Not for several threads at once.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <type_traits>

namespace telltale::mpi {

/// Handles are pointers in some libraries and integers in others. No valid one is 0.
template <class Handle>
std::uint64_t key_of(Handle handle) {
  if constexpr (std::is_pointer_v<Handle>) {
    return reinterpret_cast<std::uintptr_t>(handle);
  } else {
    return static_cast<std::uint64_t>(handle);
  }
}

template <class Value>
class HandleMap {
 public:
  Value* find(std::uint64_t key) {
    if (count_ == 0) return nullptr;
    Slot& slot = slots_[place_of(key)];
    return slot.key != 0 ? &slot.value : nullptr;
  }

  /// False if there is no memory for it.
  bool put(std::uint64_t key, const Value& value) {
    if (4 * (count_ + 1) > capacity_ && !grow()) return false;
    Slot& slot = slots_[place_of(key)];
    count_ += slot.key == 0 ? 1 : 0;
    slot.key = key;
    slot.value = value;
    return true;
  }

  void erase(std::uint64_t key) {
    erase_if(key, [](const Value&) { return true; });
  }

  /// Entries that were displaced by it move up, so no search ends early.
  void erase_if(std::uint64_t key, auto condition) {
    if (count_ == 0) return;
    std::size_t hole = place_of(key);
    if (slots_[hole].key == 0 || !condition(slots_[hole].value)) return;
    for (std::size_t at = wrap(hole + 1); slots_[at].key != 0; at = wrap(at + 1)) {
      if (wrap(at - home(slots_[at].key)) < wrap(at - hole)) continue;
      slots_[hole] = slots_[at];
      hole = at;
    }
    slots_[hole].key = 0;
    --count_;
  }

 private:
  struct Slot {
    std::uint64_t key;
    Value value;
  };

  [[nodiscard]] std::size_t wrap(std::size_t place) const { return place & (capacity_ - 1); }
  [[nodiscard]] std::size_t home(std::uint64_t key) const {
    return wrap(key * 0x9e3779b97f4a7c15 >> 36);
  }
  [[nodiscard]] std::size_t place_of(std::uint64_t key) const {
    std::size_t place = home(key);
    while (slots_[place].key != 0 && slots_[place].key != key) place = wrap(place + 1);
    return place;
  }

  [[gnu::cold, gnu::noinline]] bool grow() {
    HandleMap larger;
    larger.capacity_ = capacity_ == 0 ? 64 : 2 * capacity_;
    larger.count_ = count_;
    larger.slots_ = static_cast<Slot*>(std::calloc(larger.capacity_, sizeof(Slot)));
    if (larger.slots_ == nullptr) return false;
    for (std::size_t i = 0; i < capacity_; ++i) {
      if (slots_[i].key != 0) larger.slots_[larger.place_of(slots_[i].key)] = slots_[i];
    }
    std::free(slots_);
    *this = larger;
    return true;
  }

  Slot* slots_ = nullptr;
  std::size_t capacity_ = 0;
  std::size_t count_ = 0;
};

}  // namespace telltale::mpi

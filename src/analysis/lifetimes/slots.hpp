// The references that one object holds. Null slots take no room.
#pragma once

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "analysis/lifetimes/integer_map.hpp"

namespace telltale::lifetimes {

/// An object's place in a shadow heap, used again once the object is gone. 0 is no object.
using Handle = std::uint32_t;

/// Fields, then the type pointer, then array elements.
using Slot = std::uint32_t;
inline constexpr Slot class_slot = 0x7fffffff;
inline constexpr Slot first_element = 0x80000000;

class Slots {
 public:
  [[nodiscard]] Handle find(Slot slot) const {
    for (const Entry& entry : first_) {
      if (entry.target != 0 && entry.slot == slot) return entry.target;
    }
    return rest_.find(slot);
  }

  [[gnu::always_inline]] void prefetch(Slot slot) const { rest_.prefetch(slot); }

  /// Returns what the slot held.
  Handle exchange(Slot slot, Handle target) {
    Entry* vacant = nullptr;
    for (Entry& entry : first_) {
      if (entry.target == 0) {
        vacant = &entry;
      } else if (entry.slot == slot) {
        return std::exchange(entry.target, target);
      }
    }
    if (vacant == nullptr) return rest_.exchange(slot, target);
    *vacant = {slot, target};
    return rest_.exchange(slot, 0);
  }

  /// Calls `visit(slot, target)`.
  template <class Visit>
  void each(const Visit& visit) const {
    for (const Entry& entry : first_) {
      if (entry.target != 0) visit(entry.slot, entry.target);
    }
    rest_.each(visit);
  }

  /// The targets of `count` slots from `first`, each with its distance from `first`.
  void gather(Slot first, std::uint32_t count, std::vector<std::pair<Slot, Handle>>& found) const {
    found.clear();
    if (count > rest_.size() + first_.size()) {
      each([&](Slot slot, Handle target) {
        if (slot >= first && slot - first < count) found.emplace_back(slot - first, target);
      });
      return;
    }
    for (std::uint32_t i = 0; i < count; ++i) {
      if (const Handle target = find(first + i)) found.emplace_back(i, target);
    }
  }

  void clear() {
    first_ = {};
    rest_.clear();
  }

 private:
  struct Entry {
    Slot slot = 0;
    Handle target = 0;
  };

  std::array<Entry, 2> first_{};
  IntegerMap<Slot> rest_;
};

}  // namespace telltale::lifetimes

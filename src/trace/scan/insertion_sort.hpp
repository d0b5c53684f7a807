#pragma once

#include <functional>
#include <span>

namespace telltale::trace {

/// A stable sort that gives up, and returns false, once it has made more than `moves_each` moves
/// for each item. Equal items are still in their order then.
template <class Item, class Projection>
bool try_insertion_sort(std::span<Item> items, Projection key, std::size_t moves_each) {
  std::size_t moves_left = moves_each * items.size();
  for (std::size_t i = 1; i < items.size(); ++i) {
    if (!(std::invoke(key, items[i]) < std::invoke(key, items[i - 1]))) [[likely]]
      continue;
    const Item item = items[i];
    std::size_t place = i;
    for (; place > 0 && std::invoke(key, item) < std::invoke(key, items[place - 1]); --place) {
      items[place] = items[place - 1];
    }
    items[place] = item;
    if (i - place > moves_left) return false;
    moves_left -= i - place;
  }
  return true;
}

}  // namespace telltale::trace

#pragma once

#include <algorithm>
#include <functional>
#include <span>

namespace telltale::model {

/// A stable sort, in linear time if no item is far from its place.
template <class Item, class Projection>
void sort_nearly_sorted(std::span<Item> items, Projection key) {
  std::size_t moves_left = 16 * items.size();
  for (std::size_t i = 1; i < items.size(); ++i) {
    if (!(std::invoke(key, items[i]) < std::invoke(key, items[i - 1]))) continue;
    const Item item = items[i];
    std::size_t place = i;
    for (; place > 0 && std::invoke(key, item) < std::invoke(key, items[place - 1]); --place) {
      items[place] = items[place - 1];
    }
    items[place] = item;
    if (i - place > moves_left) {
      std::ranges::stable_sort(items, {}, key);
      return;
    }
    moves_left -= i - place;
  }
}

}  // namespace telltale::model

#pragma once

#include <algorithm>
#include <span>

#include "trace/scan/insertion_sort.hpp"

namespace telltale::model {

/// A stable sort, in linear time if no item is far from its place.
template <class Item, class Projection>
void sort_nearly_sorted(std::span<Item> items, Projection key) {
  if (!trace::try_insertion_sort(items, key, 16)) std::ranges::stable_sort(items, {}, key);
}

}  // namespace telltale::model

#pragma once

#include <vector>

namespace telltale::model {

/// Adds `count` items, and returns the first.
template <class Item>
Item* grow(std::vector<Item>& items, std::size_t count) {
  items.resize(items.size() + count);
  return items.data() + items.size() - count;
}

}  // namespace telltale::model

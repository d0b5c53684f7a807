// Memory for what grows with the trace. Faulting it in 4 KB at a time would take a fifth of a
// profile's time, so it is asked for in huge pages.
#pragma once

#include <memory>
#include <span>
#include <vector>

namespace telltale::analysis::par {

void prefer_huge_pages(void* start, std::size_t size);

/// Only what is then used takes memory.
template <class Item>
void reserve_huge(std::vector<Item>& items, std::size_t count) {
  items.reserve(count);
  prefer_huge_pages(items.data(), items.capacity() * sizeof(Item));
}

/// Adds `count` items, and returns the first.
template <class Item>
Item* grow(std::vector<Item>& items, std::size_t count) {
  items.resize(items.size() + count);
  return items.data() + items.size() - count;
}

/// Items in a slab, which is freed with the last of those that share it.
template <class Item>
struct Stored : std::span<Item> {
  std::shared_ptr<std::byte> slab;
};

class Store {
 public:
  template <class Item>
  Stored<Item> copy(const std::vector<Item>& items) {
    if (items.empty()) return {};
    auto* const first = static_cast<Item*>(take(items.size() * sizeof(Item)));
    return {{first, std::uninitialized_copy(items.begin(), items.end(), first)}, slab_};
  }

 private:
  void* take(std::size_t size);

  std::shared_ptr<std::byte> slab_;
  std::size_t size_ = 0;
  std::size_t used_ = 0;
};

}  // namespace telltale::analysis::par

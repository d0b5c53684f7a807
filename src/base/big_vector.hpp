// A vector that asks for huge pages once it is large. Small ones take longer to fault in,
// and where it is read all over, most of the time goes on translating their addresses.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <new>
#include <vector>

namespace telltale {
inline namespace base {

inline constexpr std::size_t huge_page_size = std::size_t{2} << 20;

template <class T>
struct HugePageAllocator {
  using value_type = T;

  HugePageAllocator() = default;
  template <class Other>
  explicit HugePageAllocator(const HugePageAllocator<Other>& /*other*/) {}

  static std::align_val_t alignment_for(std::size_t count) {
    return std::align_val_t{count * sizeof(T) >= huge_page_size ? huge_page_size : alignof(T)};
  }

  T* allocate(std::size_t count) {
    void* memory = ::operator new(count * sizeof(T), alignment_for(count));
    if (count * sizeof(T) >= huge_page_size) madvise(memory, count * sizeof(T), MADV_HUGEPAGE);
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, std::size_t count) { ::operator delete(memory, alignment_for(count)); }
  bool operator==(const HugePageAllocator&) const = default;
};

template <class T>
using BigVector = std::vector<T, HugePageAllocator<T>>;

/// For a vector that is filled by copying, which the standard allocator alone does in bulk.
template <class T>
void reserve_huge_pages(std::vector<T>& items, std::size_t count) {
  items.reserve(count);
  void* start = items.data();
  std::size_t size = count * sizeof(T);
  if (std::align(huge_page_size, huge_page_size, start, size) != nullptr) {
    madvise(start, size / huge_page_size * huge_page_size, MADV_HUGEPAGE);
  }
}

}  // namespace base
}  // namespace telltale

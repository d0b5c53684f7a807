// A vector that asks for huge pages once it is large. A shadow heap is read all over, and with
// small pages most of its time goes on translating addresses.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>
#include <vector>

namespace telltale::lifetimes {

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

}  // namespace telltale::lifetimes

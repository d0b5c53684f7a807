#include "analysis/par/store.hpp"

#include <sys/mman.h>

#include <algorithm>

namespace telltale::analysis::par {

void prefer_huge_pages(void* start, std::size_t size) {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  if (std::align(huge_page, huge_page, start, size) != nullptr) {
    madvise(start, size / huge_page * huge_page, MADV_HUGEPAGE);
  }
}

void* Store::take(std::size_t size) {
  // Large enough that malloc maps each by itself, and so gives it back when it is freed.
  constexpr std::size_t slab_size = std::size_t{32} << 20;
  if (size > size_ - used_) {
    size_ = std::max(size, slab_size);
    used_ = 0;
    slab_.reset(new std::byte[size_], std::default_delete<std::byte[]>());
    prefer_huge_pages(slab_.get(), size_);
  }
  used_ += size;
  return slab_.get() + used_ - size;
}

}  // namespace telltale::analysis::par

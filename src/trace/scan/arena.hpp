// Words that can be extended without a copy. A large merge reads them all over, so it gets huge
// pages: with small ones, translating addresses takes longer than all the rest.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <new>

namespace telltale::trace {

class Arena {
 public:
  Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena() {
    if (words_ != nullptr) munmap(words_, bytes_);
  }

  [[nodiscard]] std::uint64_t* data() const { return words_; }

  /// It may move.
  void reserve(std::size_t words) {
    constexpr std::size_t least_bytes = std::size_t{1} << 20;
    constexpr std::size_t least_for_huge_pages = std::size_t{8} << 20;
    if (words * sizeof *words_ <= bytes_) return;
    const std::size_t bytes = std::bit_ceil(std::max(words * sizeof *words_, least_bytes));
    void* const memory = words_ == nullptr ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                                                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                           : mremap(words_, bytes_, bytes, MREMAP_MAYMOVE);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    if (bytes >= least_for_huge_pages) madvise(memory, bytes, MADV_HUGEPAGE);
    words_ = static_cast<std::uint64_t*>(memory);
    bytes_ = bytes;
  }

 private:
  std::uint64_t* words_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace telltale::trace

// From addresses to non-zero 32-bit values. Neighbouring addresses share a page, so a heap that is
// filled in order is looked up in order, and a range can be emptied without visiting the rest.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "analysis/lifetimes/integer_map.hpp"
#include "base/big_vector.hpp"

namespace telltale::lifetimes {

class AddressMap {
 public:
  /// 0 if `address` is absent.
  [[nodiscard]] std::uint32_t find(std::uint64_t address) const {
    return pages_[directory_.find(page_key(address))][place_in_page(address)];
  }

  /// The two steps of `find`, for a caller that overlaps the cache misses of many.
  [[gnu::always_inline]] void prefetch(std::uint64_t address) const {
    directory_.prefetch(page_key(address));
  }
  [[gnu::always_inline]] const std::uint32_t* locate_soon(std::uint64_t address) const {
    const std::uint32_t page = directory_.find(page_key(address));
    const std::uint32_t* const value = &pages_[page][place_in_page(address)];
    __builtin_prefetch(value);
    __builtin_prefetch(&used_[page]);
    return value;
  }

  /// Returns the value that `address` had. `value` is not 0.
  std::uint32_t exchange(std::uint64_t address, std::uint32_t value) {
    std::uint32_t page = directory_.find(page_key(address));
    if (page == 0) page = add_page(address);
    const std::uint32_t old = std::exchange(pages_[page][place_in_page(address)], value);
    used_[page] += old == 0 ? 1 : 0;
    return old;
  }

  /// Returns the value that `address` had.
  std::uint32_t remove(std::uint64_t address) {
    const std::uint32_t page = directory_.find(page_key(address));
    const std::uint32_t old = std::exchange(pages_[page][place_in_page(address)], 0);
    if (old != 0 && --used_[page] == 0) drop_page(page_key(address), page);
    return old;
  }

  /// Removes what lies in [start, start + size) and gives each value to `visit`, which must not
  /// use the map.
  template <class Visit>
  void remove_range(std::uint64_t start, std::uint64_t size, const Visit& visit) {
    if (size == 0) return;
    const std::uint64_t last = start + (size - 1) < start ? ~std::uint64_t{0} : start + (size - 1);
    for (const std::uint64_t key : page_keys_between(start, last)) {
      const std::uint32_t page = directory_.find(key);
      for (std::uint64_t place = 0; place < page_size; ++place) {
        std::uint32_t& value = pages_[page][place];
        const std::uint64_t address = first_address(key) + (place << word_bits);
        if (value == 0 || address < start || address > last) continue;
        visit(std::exchange(value, 0));
        --used_[page];
      }
      if (used_[page] == 0) drop_page(key, page);
    }
  }

 private:
  // A page holds addresses a word apart. Unaligned ones, and a file's consecutive ids, go to the
  // page for their remainder.
  static constexpr int word_bits = 3;
  static constexpr int span_bits = 8;
  static constexpr std::uint64_t page_span = 1U << span_bits;
  static constexpr std::uint64_t page_size = page_span >> word_bits;

  /// Neighbouring pages have consecutive keys, which the directory spreads most evenly.
  static std::uint64_t page_key(std::uint64_t address) {
    return std::rotr(address & ~((page_size - 1) << word_bits), span_bits);
  }
  static std::uint64_t first_address(std::uint64_t key) { return std::rotl(key, span_bits); }
  static std::size_t place_in_page(std::uint64_t address) {
    return (address >> word_bits) % page_size;
  }

  std::uint32_t add_page(std::uint64_t address) {
    if (spare_.empty()) {
      spare_.push_back(static_cast<std::uint32_t>(pages_.size()));
      pages_.emplace_back();
      used_.push_back(0);
    }
    const std::uint32_t page = spare_.back();
    spare_.pop_back();
    if (constexpr std::size_t ahead = 4; spare_.size() >= ahead) {
      const auto& soon = pages_[spare_[spare_.size() - ahead]];
      __builtin_prefetch(&soon.front());
      __builtin_prefetch(&soon.back());
    }
    directory_.exchange(page_key(address), page);
    remainders_ |= 1U << (address % (1U << word_bits));
    return page;
  }

  void drop_page(std::uint64_t key, std::uint32_t page) {
    directory_.exchange(key, 0);
    spare_.push_back(page);
  }

  /// Walks the range or the directory, whichever is shorter.
  [[nodiscard]] std::vector<std::uint64_t> page_keys_between(std::uint64_t first,
                                                             std::uint64_t last) const {
    const std::uint64_t low = first / page_span;
    const std::uint64_t high = last / page_span;
    std::vector<std::uint64_t> keys;
    if (high - low > 4 * pages_.size()) {
      directory_.each([&](std::uint64_t key, std::uint32_t /*page*/) {
        const std::uint64_t span = first_address(key) / page_span;
        if (span >= low && span <= high) keys.push_back(key);
      });
      return keys;
    }
    for (std::uint64_t span = low; span <= high; ++span) {
      for (unsigned rest = remainders_; rest != 0; rest &= rest - 1) {
        const std::uint64_t key = page_key(span * page_span + std::countr_zero(rest));
        if (directory_.find(key) != 0) keys.push_back(key);
      }
    }
    return keys;
  }

  IntegerMap<std::uint64_t> directory_;
  /// Page 0 stays empty and stands for every absent one.
  BigVector<std::array<std::uint32_t, page_size>> pages_{1};
  std::vector<std::uint8_t> used_{0};
  std::vector<std::uint32_t> spare_;
  unsigned remainders_ = 0;  ///< A bit for each remainder that has had a page.
};

}  // namespace telltale::lifetimes

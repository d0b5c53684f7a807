#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>

namespace telltale::trace {

/// A stable sort by `key`, which is at most `greatest`. `spare` is as large as `items`.
/// Returns whichever of the two holds the result.
template <class Item>
std::span<Item> radix_sort(std::span<Item> items, std::span<Item> spare, std::uint64_t greatest,
                           auto key) {
  constexpr unsigned most_digit_bits = 11;
  const auto bits = static_cast<unsigned>(std::bit_width(greatest));
  if (bits == 0 || items.size() < 2) return items;
  // Digits have no more values than there are items, so that few items are sorted quickly too.
  const unsigned widest = std::min<unsigned>(std::bit_width(items.size()), most_digit_bits);
  const unsigned passes = (bits + widest - 1) / widest;
  const unsigned digit_bits = (bits + passes - 1) / passes;
  const std::uint64_t mask = (std::uint64_t{1} << digit_bits) - 1;
  std::array<std::uint32_t, std::size_t{1} << most_digit_bits> all_places;
  const std::span places(all_places.data(), mask + 1);
  for (unsigned shift = 0; shift < bits; shift += digit_bits) {
    std::ranges::fill(places, 0);
    for (const Item& item : items) ++places[std::invoke(key, item) >> shift & mask];
    std::uint32_t start = 0;
    for (std::uint32_t& place : places) start += std::exchange(place, start);
    for (const Item& item : items) spare[places[std::invoke(key, item) >> shift & mask]++] = item;
    std::swap(items, spare);
  }
  return items;
}

}  // namespace telltale::trace

// Lists as users type them.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace telltale {
inline namespace base {

/// Splits at commas and spaces, as TELLTALE_KINDS does.
inline std::vector<std::string> split_names(std::string_view list) {
  std::vector<std::string> names;
  while (!list.empty()) {
    const std::size_t end = std::min(list.find_first_of(", \t"), list.size());
    if (end != 0) names.emplace_back(list.substr(0, end));
    list.remove_prefix(std::min(end + 1, list.size()));
  }
  if (names.empty()) throw std::invalid_argument("no name given");
  return names;
}

}  // namespace base
}  // namespace telltale

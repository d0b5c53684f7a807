// A process's mappings, from /proc/PID/maps or smaps.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "domains/os.hpp"

namespace telltale::control::observe {

struct Mapping {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t offset = 0;
  std::string_view access;  ///< Such as "r-xp".
  std::string_view path;
  std::uint64_t resident = 0;  ///< Only from smaps.

  [[nodiscard]] std::uint64_t size() const { return end - start; }
};

/// In order of address. They point into `text`.
std::vector<Mapping> parse_mappings(std::string_view text);

using MappingTotals = std::array<domains::os::Mappings, TELLTALE_OS_SHARED + 1>;

MappingTotals add_up_by_kind(const std::vector<Mapping>& mappings);

}  // namespace telltale::control::observe

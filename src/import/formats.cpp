// The list of formats. Those with a magic number come first, the loosest text formats last.
#include <vector>

#include "import/import.hpp"

namespace telltale::import {

std::span<const Format> formats() {
  static const std::vector<Format> all{};
  return all;
}

}  // namespace telltale::import

#pragma once

#include "guest/format/bytes.hpp"

namespace telltale::format {

/// XXH3-64.
std::uint64_t checksum(Bytes bytes, std::uint64_t seed = 0);

}  // namespace telltale::format

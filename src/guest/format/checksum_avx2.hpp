#pragma once

#include <cstddef>
#include <cstdint>

namespace telltale::format {

/// `checksum`, for an x86-64 processor that has AVX2.
std::uint64_t checksum_with_avx2(const void* bytes, std::size_t size, std::uint64_t seed);

}  // namespace telltale::format

// What the AVX2 kernels share. They use no pext or pdep: AMD's processors before Zen 3 take
// hundreds of cycles over them.
#pragma once

#include <array>

#include "guest/format/intrinsics.hpp"
#include "guest/format/kernels_avx2.hpp"

#define TELLTALE_AVX2_INLINE TELLTALE_AVX2 [[gnu::always_inline]] inline

// NOLINTBEGIN(portability-simd-intrinsics): there is a portable version.
namespace telltale::format::avx2 {

TELLTALE_AVX2_INLINE __m256i load_vector(const void* from) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(from));
}

TELLTALE_AVX2_INLINE void store_vector(void* to, __m256i vector) {
  _mm256_storeu_si256(static_cast<__m256i*>(to), vector);
}

/// The upper half goes `distance` bytes after the lower.
TELLTALE_AVX2_INLINE void store_halves(std::uint8_t* to, std::size_t distance, __m256i vector) {
  _mm256_storeu2_m128i(reinterpret_cast<__m128i*>(to + distance), reinterpret_cast<__m128i*>(to),
                       vector);
}

TELLTALE_AVX2_INLINE __m256i four_of(std::uint64_t value) {
  return _mm256_set1_epi64x(static_cast<long long>(value));
}

TELLTALE_AVX2_INLINE __m256i eight_of(std::uint64_t value) {
  return _mm256_set1_epi32(static_cast<int>(value));
}

/// The four values before those at `values + i`.
TELLTALE_AVX2_INLINE __m256i load_before(const std::uint64_t* values, std::size_t i,
                                         std::uint64_t previous) {
  if (i != 0) return load_vector(values + i - 1);
  return _mm256_blend_epi32(_mm256_permute4x64_epi64(load_vector(values), 0x90), four_of(previous),
                            0x03);
}

TELLTALE_AVX2_INLINE std::uint64_t or_lanes(__m256i lanes) {
  const __m128i two = _mm256_castsi256_si128(lanes) | _mm256_extracti128_si256(lanes, 1);
  return static_cast<std::uint64_t>(_mm_cvtsi128_si64(two | _mm_unpackhi_epi64(two, two)));
}

TELLTALE_AVX2_INLINE __m256i load_halves(const std::uint8_t* from, std::size_t distance) {
  return _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(from + distance),
                             reinterpret_cast<const __m128i*>(from));
}

/// For each eight marks, a lane's number in each byte.
struct LaneTables {
  std::array<std::uint64_t, 256> marked;  ///< The marked lanes, in order.
  std::array<std::uint64_t, 256> ranks;   ///< A lane's place among them, or a negative number.
};

inline constexpr LaneTables lane_tables = [] {
  LaneTables tables{};
  for (std::size_t marks = 0; marks < tables.marked.size(); ++marks) {
    for (std::uint64_t lane = 0, rank = 0; lane < 8; ++lane) {
      const bool is_marked = (marks >> lane & 1) != 0;
      tables.ranks[marks] |= (is_marked ? rank : 0xff) << (8 * lane);
      if (is_marked) tables.marked[marks] |= lane << (8 * rank++);
    }
  }
  return tables;
}();

TELLTALE_AVX2_INLINE __m256i load_lanes(const std::uint64_t& bytes) {
  return _mm256_cvtepi8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(&bytes)));
}

}  // namespace telltale::format::avx2
// NOLINTEND(portability-simd-intrinsics)

// What the AVX-512 kernels share.
#pragma once

#include "guest/format/bit_fields.hpp"
#include "guest/format/intrinsics.hpp"
#include "guest/format/kernels_avx512.hpp"

#define TELLTALE_AVX512_INLINE TELLTALE_AVX512 [[gnu::always_inline]] inline

// NOLINTBEGIN(portability-simd-intrinsics): there is a portable version.
namespace telltale::format::avx512 {

TELLTALE_AVX512_INLINE __m512i eight_of(std::uint64_t value) {
  return _mm512_set1_epi64(static_cast<long long>(value));
}

TELLTALE_AVX512_INLINE __m512i sixteen_of(std::uint64_t value) {
  return _mm512_set1_epi32(static_cast<int>(value));
}

/// Each lane has the value before its own in `values`, which follow `earlier`.
TELLTALE_AVX512_INLINE __m512i before_each(__m512i values, __m512i earlier) {
  return _mm512_alignr_epi64(values, earlier, 7);
}

}  // namespace telltale::format::avx512
// NOLINTEND(portability-simd-intrinsics)

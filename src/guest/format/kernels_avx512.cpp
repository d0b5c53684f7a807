// The kernels for AVX-512, but for those on groups.
#if defined(__x86_64__)

#include "guest/format/kernels_avx512.hpp"

#include "guest/format/avx512_vectors.hpp"

// NOLINTBEGIN(portability-simd-intrinsics): there is a portable version.
namespace telltale::format {
namespace avx512 {
namespace {

/// Lists those of the `present` items whose run is `wanted`. Returns the end of the list.
TELLTALE_AVX512_INLINE std::uint16_t* list_some(__mmask32 present, const std::uint16_t* runs,
                                                const std::uint16_t* items, __m512i wanted,
                                                std::uint16_t* out) {
  const __mmask32 marks =
      _mm512_mask_cmpeq_epi16_mask(present, _mm512_maskz_loadu_epi16(present, runs), wanted);
  const __m512i all = _mm512_maskz_loadu_epi16(present, items);
  _mm512_storeu_si512(out, _mm512_mask_compress_epi16(all, marks, all));
  return out + _mm_popcnt_u32(marks);
}

// A pass for each run, for the reason given with AVX2's.
TELLTALE_AVX512 void sort_by_run(std::span<const std::uint16_t> runs, const std::uint16_t* items,
                                 std::uint16_t* sorted, std::span<std::uint16_t> counts) {
  constexpr std::size_t most_passes = 48;
  if (counts.size() > most_passes) return portable_kernels.sort_by_run(runs, items, sorted, counts);
  const std::size_t whole = runs.size() / 32 * 32;
  const auto rest = static_cast<__mmask32>(low_bits(runs.size() - whole));
  for (std::size_t run = 0; run < counts.size(); ++run) {
    const __m512i wanted = _mm512_set1_epi16(static_cast<short>(run));
    std::uint16_t* end = sorted;
#pragma GCC unroll 2
    for (std::size_t i = 0; i < whole; i += 32) {
      end = list_some(UINT32_MAX, &runs[i], items + i, wanted, end);
    }
    end = list_some(rest, runs.data() + whole, items + whole, wanted, end);
    counts[run] = static_cast<std::uint16_t>(end - sorted);
    sorted = end;
  }
}

/// The slope is multiplied by halves, as the products are of 32 bits.
struct LineFollower {
  __m512i origin;
  __m512i start;
  __m512i fraction;
  __m512i low_slope;
  __m512i high_slope;
  __m512i earlier;
  __m512i all_bits;

  TELLTALE_AVX512_INLINE void put(__mmask8 present, const std::uint64_t* in, std::uint64_t* out) {
    const __m512i values = _mm512_maskz_loadu_epi64(present, in);
    const __m512i x = _mm512_maskz_sub_epi64(present, values, origin);
    all_bits |= x | _mm512_maskz_sub_epi64(present, values, before_each(values, earlier));
    earlier = values;
    const __m512i low = _mm512_add_epi64(_mm512_mul_epu32(x, low_slope), fraction);
    const __m512i y = _mm512_add_epi64(_mm512_mul_epu32(x, high_slope), _mm512_srli_epi64(low, 32));
    _mm512_mask_storeu_epi64(
        out, present, _mm512_add_epi64(_mm512_srli_epi64(y, Line::fraction_bits - 32), start));
  }
};

TELLTALE_AVX512 bool follow_line(std::span<const std::uint64_t> values, const Line& line,
                                 std::uint64_t* out) {
  LineFollower follower{eight_of(line.origin),
                        eight_of(line.start),
                        eight_of(line.fraction),
                        eight_of(line.slope),
                        eight_of(line.slope >> 32),
                        eight_of(line.origin),
                        {}};
  const std::size_t whole = values.size() / 8 * 8;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < whole; i += 8) follower.put(UINT8_MAX, &values[i], out + i);
  follower.put(static_cast<__mmask8>(low_bits(values.size() - whole)), values.data() + whole,
               out + whole);
  return _mm512_test_epi64_mask(follower.all_bits, eight_of(~Line::reach)) == 0;
}

}  // namespace
}  // namespace avx512

constinit const Kernels avx512_kernels{"avx512", avx512::put_groups, avx512::take_groups,
                                       avx512::sort_by_run, avx512::follow_line};

}  // namespace telltale::format
// NOLINTEND(portability-simd-intrinsics)

#endif

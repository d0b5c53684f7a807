// The kernels for AVX2, but for those on groups.
#if defined(__x86_64__)

#include "guest/format/kernels_avx2.hpp"

#include "guest/format/avx2_vectors.hpp"

// NOLINTBEGIN(portability-simd-intrinsics): there is a portable version.
namespace telltale::format {
namespace avx2 {
namespace {

/// For each eight marks, the bytes of the marked 16-bit lanes, in order.
constexpr auto marked_shorts = [] {
  std::array<std::array<std::uint16_t, 8>, 256> table{};
  for (std::size_t marks = 0; marks < table.size(); ++marks) {
    for (std::size_t rank = 0; rank < 8; ++rank) {
      const std::uint64_t lane = lane_tables.marked[marks] >> (8 * rank) & 7;
      table[marks][rank] = static_cast<std::uint16_t>(0x0100 + 0x0202 * lane);
    }
  }
  return table;
}();

TELLTALE_AVX2_INLINE std::uint32_t mark_equal(const std::uint16_t* runs, __m256i wanted) {
  const __m256i bytes = _mm256_packs_epi16(_mm256_cmpeq_epi16(load_vector(runs), wanted),
                                           _mm256_cmpeq_epi16(load_vector(runs + 16), wanted));
  return static_cast<std::uint32_t>(_mm256_movemask_epi8(_mm256_permute4x64_epi64(bytes, 0xd8)));
}

/// Returns the end of what it wrote.
TELLTALE_AVX2_INLINE std::uint16_t* list_run(std::span<const std::uint16_t> runs,
                                             const std::uint16_t* items, std::size_t run,
                                             std::uint16_t* out) {
  const __m256i wanted = _mm256_set1_epi16(static_cast<short>(run));
  std::size_t i = 0;
  for (; i + 64 <= runs.size(); i += 64) {
    const std::uint64_t marks =
        mark_equal(&runs[i], wanted) | std::uint64_t{mark_equal(&runs[i + 32], wanted)} << 32;
    if (marks == 0) continue;
#pragma GCC unroll 8
    for (std::size_t k = 0; k < 64; k += 8) {
      const std::uint64_t eight = marks >> k & 0xff;
      store(out, _mm_shuffle_epi8(load<__m128i>(items + i + k),
                                  load<__m128i>(marked_shorts[eight].data())));
      out += _mm_popcnt_u64(eight);
    }
  }
  for (; i < runs.size(); ++i) {
    *out = items[i];
    out += runs[i] == run ? 1 : 0;
  }
  return out;
}

// A pass for each run beats one that scatters, whose stores each wait for a load. That is slowest
// on a host that forbids speculative store bypass, as many virtual machines' hosts do.
TELLTALE_AVX2 void sort_by_run(std::span<const std::uint16_t> runs, const std::uint16_t* items,
                               std::uint16_t* sorted, std::span<std::uint16_t> counts) {
  constexpr std::size_t most_passes = 20;
  if (counts.size() > most_passes) return portable_kernels.sort_by_run(runs, items, sorted, counts);
  for (std::size_t run = 0; run < counts.size(); ++run) {
    std::uint16_t* const end = list_run(runs, items, run, sorted);
    counts[run] = static_cast<std::uint16_t>(end - sorted);
    sorted = end;
  }
}

/// The slope is multiplied by halves, as AVX2's products are of 32 bits.
struct LineFollower {
  __m256i origin;
  __m256i start;
  __m256i fraction;
  __m256i low_slope;
  __m256i high_slope;
  __m256i all_bits;

  TELLTALE_AVX2_INLINE void put_four(__m256i values, __m256i before, std::uint64_t* out) {
    const __m256i x = _mm256_sub_epi64(values, origin);
    all_bits |= x | _mm256_sub_epi64(values, before);
    const __m256i low = _mm256_add_epi64(_mm256_mul_epu32(x, low_slope), fraction);
    const __m256i y = _mm256_add_epi64(_mm256_mul_epu32(x, high_slope), _mm256_srli_epi64(low, 32));
    store_vector(out, _mm256_add_epi64(_mm256_srli_epi64(y, Line::fraction_bits - 32), start));
  }
};

TELLTALE_AVX2 bool follow_line(std::span<const std::uint64_t> values, const Line& line,
                               std::uint64_t* out) {
  if (values.size() < 5) return portable_kernels.follow_line(values, line, out);
  LineFollower follower{four_of(line.origin), four_of(line.start),       four_of(line.fraction),
                        four_of(line.slope),  four_of(line.slope >> 32), {}};
  const std::uint64_t* const in = values.data();
  const std::size_t last = values.size() - 4;
  follower.put_four(load_vector(in), load_before(in, 0, line.origin), out);
#pragma GCC unroll 4
  for (std::size_t i = 4; i < last; i += 4) {
    follower.put_four(load_vector(in + i), load_vector(in + i - 1), out + i);
  }
  follower.put_four(load_vector(in + last), load_vector(in + last - 1), out + last);
  return or_lanes(follower.all_bits) <= Line::reach;
}

}  // namespace
}  // namespace avx2

constinit const Kernels avx2_kernels{"avx2", avx2::put_groups, avx2::take_groups, avx2::sort_by_run,
                                     avx2::follow_line};

}  // namespace telltale::format
// NOLINTEND(portability-simd-intrinsics)

#endif

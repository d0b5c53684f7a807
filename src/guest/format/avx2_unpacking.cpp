// Reading groups with AVX2, eight fields at a time.
#if defined(__x86_64__)

#include "guest/format/avx2_vectors.hpp"
#include "guest/format/group_reader.hpp"
#include "guest/format/kernels_avx2.hpp"
#include "guest/format/portable_steps.hpp"

// NOLINTBEGIN(portability-simd-intrinsics): there is a portable version.
namespace telltale::format::avx2 {
namespace {

/// Eight fields fill exactly `width` bytes, so each width has one arrangement. The upper four are
/// loaded from `width / 2` bytes on.
struct alignas(32) Arrangement {
  std::array<std::uint8_t, 32> first_bytes;  ///< The four in which each field starts.
  std::array<std::uint32_t, 8> offsets;
};

constexpr auto arrangements = [] {
  std::array<Arrangement, max_narrow_width + 1> all{};
  for (unsigned width = 0; width < all.size(); ++width) {
    for (unsigned lane = 0; lane < 8; ++lane) {
      const unsigned bit = lane * width - (lane < 4 ? 0 : width / 2 * 8);
      all[width].offsets[lane] = bit % 8;
      for (unsigned byte = 0; byte < 4; ++byte) {
        all[width].first_bytes[4 * lane + byte] = static_cast<std::uint8_t>(bit / 8 + byte);
      }
    }
  }
  return all;
}();

template <bool ReachesFifthByte>
TELLTALE_AVX2_INLINE void unpack_as(const std::uint8_t* in, std::size_t count, std::size_t width,
                                    Fields& fields) {
  const __m256i picks = load_vector(arrangements[width].first_bytes.data());
  const __m256i offsets = load_vector(arrangements[width].offsets.data());
  const __m256i mask = eight_of((std::uint64_t{1} << width) - 1);
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count; i += 8, in += width) {
    __m256i eight =
        _mm256_srlv_epi32(_mm256_shuffle_epi8(load_halves(in, width / 2), picks), offsets);
    if constexpr (ReachesFifthByte) {
      eight |= _mm256_sllv_epi32(_mm256_shuffle_epi8(load_halves(in + 1, width / 2), picks),
                                 _mm256_sub_epi32(eight_of(8), offsets));
    }
    store_vector(&fields[i], eight & mask);
  }
}

TELLTALE_AVX2_INLINE __m256i widen_four(__m128i fields, __m256i shift, __m256i base) {
  return _mm256_add_epi64(_mm256_sllv_epi64(_mm256_cvtepu32_epi64(fields), shift), base);
}

/// Each lane gets the sum of those up to it.
TELLTALE_AVX2_INLINE __m256i running_sums(__m256i eight) {
  eight = _mm256_add_epi32(eight, _mm256_slli_si256(eight, 4));
  eight = _mm256_add_epi32(eight, _mm256_slli_si256(eight, 8));
  const __m256i half_sums = _mm256_shuffle_epi32(eight, 0xff);
  return _mm256_add_epi32(eight, _mm256_permute2x128_si256(half_sums, half_sums, 0x08));
}

/// For a multiple of 8 fields, whose sum fits 32 bits.
TELLTALE_AVX2_INLINE std::uint64_t sum_up(const Fields& fields, std::size_t count,
                                          std::uint64_t previous, const Coding& coding,
                                          std::uint64_t* values) {
  const std::uint64_t base = coding.base;
  const __m256i shift = four_of(coding.shift);
  const __m256i step = four_of(4 * base);
  const __m256i one = four_of(base);
  const __m256i two = _mm256_add_epi64(one, one);
  // What the values would be if every field were 0.
  __m256i line =
      _mm256_add_epi64(_mm256_add_epi64(four_of(previous), _mm256_blend_epi32(one, two, 0xcc)),
                       _mm256_blend_epi32(__m256i{}, two, 0xf0));
  __m256i carry{};
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count; i += 8) {
    const __m256i own_sums = running_sums(load_vector(&fields[i]));
    const __m256i sums = _mm256_add_epi32(own_sums, carry);
    carry = _mm256_add_epi32(carry, _mm256_permutevar8x32_epi32(own_sums, eight_of(7)));
    store_vector(values + i, widen_four(_mm256_castsi256_si128(sums), shift, line));
    line = _mm256_add_epi64(line, step);
    store_vector(values + i + 4, widen_four(_mm256_extracti128_si256(sums, 1), shift, line));
    line = _mm256_add_epi64(line, step);
  }
  const auto sum = static_cast<std::uint32_t>(_mm256_cvtsi256_si32(carry));
  return previous + count * base + (std::uint64_t{sum} << coding.shift);
}

/// For a multiple of 8 fields, which are not deltas.
TELLTALE_AVX2_INLINE void widen_all(const Fields& fields, std::size_t count, const Coding& coding,
                                    std::uint64_t* values) {
  const __m256i shift = four_of(coding.shift);
  const __m256i base = four_of(coding.base);
#pragma GCC unroll 16
  for (std::size_t i = 0; i < count; i += 4) {
    const __m128i four = _mm_load_si128(reinterpret_cast<const __m128i*>(&fields[i]));
    store_vector(values + i, widen_four(four, shift, base));
  }
}

struct UnpackingSteps {
  TELLTALE_AVX2 static void unpack(const std::uint8_t* in, std::size_t count, unsigned width,
                                   Fields& fields) {
    constexpr unsigned max_within_four_bytes = 26;
    if (width > max_within_four_bytes) return unpack_as<true>(in, count, width, fields);
    if (count == group_size) return unpack_as<false>(in, group_size, width, fields);
    unpack_as<false>(in, count, width, fields);
  }

  TELLTALE_AVX2 static void add_highs(Fields& fields, std::uint64_t marks, unsigned width,
                                      const Fields& highs) {
    const std::uint32_t* high = highs.data();
    const __m256i not_a_lane = eight_of(~std::uint64_t{7});
#pragma GCC unroll 8
    for (std::size_t i = 0; i < group_size; i += 8) {
      const std::uint64_t eight = marks >> i & 0xff;
      const __m256i ranks = load_lanes(lane_tables.ranks[eight]);
      // A lane with no mark is shifted so far that nothing is left.
      const __m256i shifts = (ranks & not_a_lane) | eight_of(width);
      const __m256i added =
          _mm256_sllv_epi32(_mm256_permutevar8x32_epi32(load_vector(high), ranks), shifts);
      store_vector(&fields[i], load_vector(&fields[i]) | added);
      high += _mm_popcnt_u64(eight);
    }
  }

  TELLTALE_AVX2 static std::uint64_t to_values(const Fields& fields, std::size_t count,
                                               unsigned width, std::uint64_t previous,
                                               const Coding& coding, std::uint64_t* values) {
    constexpr unsigned max_summable_width = 26;
    const auto [base, shift, delta] = coding;
    if (count == group_size && !delta) {
      widen_all(fields, group_size, coding, values);
      return (std::uint64_t{fields[group_size - 1]} << shift) + base;
    }
    if (count == group_size && width <= max_summable_width) {
      return sum_up(fields, group_size, previous, coding, values);
    }
    return PortableSteps::to_values(fields, count, width, previous, coding, values);
  }
};

}  // namespace

TELLTALE_AVX2 [[gnu::flatten]] void take_groups(Unpacking& unpacking,
                                                std::span<std::uint64_t> values) {
  GroupReader<UnpackingSteps>::take_groups(unpacking, values);
}

}  // namespace telltale::format::avx2
// NOLINTEND(portability-simd-intrinsics)

#endif

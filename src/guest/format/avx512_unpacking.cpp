// Reading groups with AVX-512, sixteen fields at a time.
#if defined(__x86_64__)

#include "guest/format/avx512_vectors.hpp"
#include "guest/format/group_reader.hpp"

// NOLINTBEGIN(portability-simd-intrinsics): there is a portable version.
namespace telltale::format::avx512 {
namespace {

/// Sixteen fields fill exactly `2 * width` bytes, so each width has one arrangement.
struct alignas(64) Arrangement {
  std::array<std::uint8_t, 64> first_bytes;  ///< The four in which each field starts.
  std::array<std::uint32_t, 16> offsets;
};

constexpr auto arrangements = [] {
  std::array<Arrangement, max_narrow_width + 1> all{};
  for (unsigned width = 0; width < all.size(); ++width) {
    for (unsigned lane = 0; lane < 16; ++lane) {
      all[width].offsets[lane] = lane * width % 8;
      for (unsigned byte = 0; byte < 4; ++byte) {
        all[width].first_bytes[4 * lane + byte] =
            static_cast<std::uint8_t>(lane * width / 8 + byte);
      }
    }
  }
  return all;
}();

/// Each lane gets the sum of those up to it.
TELLTALE_AVX512_INLINE __m512i running_sums(__m512i eight) {
  eight = _mm512_add_epi64(eight, _mm512_alignr_epi64(eight, __m512i{}, 7));
  eight = _mm512_add_epi64(eight, _mm512_alignr_epi64(eight, __m512i{}, 6));
  return _mm512_add_epi64(eight, _mm512_alignr_epi64(eight, __m512i{}, 4));
}

/// Turns sixteen fields at a time into values. The even ones and the odd ones are worked on apart,
/// which halves the steps of a running sum.
template <bool Delta>
struct ValueMaker {
  std::uint64_t* values;
  std::uint64_t present;  ///< A mark for each value.
  __m512i base;
  __m512i shift;
  __m512i carry;

  TELLTALE_AVX512_INLINE void put_sixteen(std::size_t i, const Fields& fields) {
    const __m512i sixteen = _mm512_load_si512(&fields[i]);
    __m512i even = _mm512_add_epi64(_mm512_sllv_epi64(sixteen & eight_of(UINT32_MAX), shift), base);
    __m512i odd = _mm512_add_epi64(_mm512_sllv_epi64(_mm512_srli_epi64(sixteen, 32), shift), base);
    if constexpr (Delta) {
      const __m512i own_sums = running_sums(_mm512_add_epi64(even, odd));
      const __m512i sums = _mm512_add_epi64(own_sums, carry);
      carry = _mm512_add_epi64(carry, _mm512_permutexvar_epi64(eight_of(7), own_sums));
      even = _mm512_sub_epi64(sums, odd);
      odd = sums;
    }
    put_eight(i, _mm512_permutex2var_epi64(even, _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11), odd));
    put_eight(i + 8,
              _mm512_permutex2var_epi64(even, _mm512_setr_epi64(4, 12, 5, 13, 6, 14, 7, 15), odd));
  }
  TELLTALE_AVX512_INLINE void put_eight(std::size_t i, __m512i eight) const {
    _mm512_mask_storeu_epi64(values + i, static_cast<__mmask8>(present >> i), eight);
  }
};

template <bool Delta>
TELLTALE_AVX512_INLINE std::uint64_t to_values_as(const Fields& fields, std::size_t count,
                                                  std::uint64_t previous, const Coding& coding,
                                                  std::uint64_t* values) {
  ValueMaker<Delta> maker{values, low_bits(count), eight_of(coding.base), eight_of(coding.shift),
                          eight_of(previous)};
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; i += 16) maker.put_sixteen(i, fields);
  if (!Delta) return (std::uint64_t{fields[count - 1]} << coding.shift) + coding.base;
  return count == group_size ? static_cast<std::uint64_t>(maker.carry[0]) : values[count - 1];
}

/// Gives the marked lanes the highs from `first` on, which lie in the first two vectors. A load
/// from between those would have to wait until their stores were done.
TELLTALE_AVX512_INLINE __m512i spread_from_two(const Fields& highs, std::size_t first,
                                               __mmask16 marks) {
  const __m512i ranks = _mm512_add_epi32(
      _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15), sixteen_of(first));
  return _mm512_permutex2var_epi32(_mm512_load_si512(highs.data()),
                                   _mm512_mask_expand_epi32(ranks, marks, ranks),
                                   _mm512_load_si512(&highs[16]));
}

struct UnpackingSteps {
  TELLTALE_AVX512 static void unpack(const std::uint8_t* in, std::size_t count, unsigned width,
                                     Fields& fields) {
    const __m512i first_bytes = _mm512_load_si512(arrangements[width].first_bytes.data());
    const __m512i next_bytes = _mm512_add_epi8(first_bytes, _mm512_set1_epi8(4));
    const __m512i offsets = _mm512_load_si512(arrangements[width].offsets.data());
    const __m512i mask = sixteen_of(low_bits(width));
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; i += 16, in += std::size_t{2} * width) {
      const __m512i bytes = _mm512_loadu_si512(in);
      const __m512i sixteen =
          _mm512_shrdv_epi32(_mm512_permutexvar_epi8(first_bytes, bytes),
                             _mm512_permutexvar_epi8(next_bytes, bytes), offsets);
      _mm512_store_si512(&fields[i], sixteen & mask);
    }
  }

  TELLTALE_AVX512 static void add_highs(Fields& fields, std::uint64_t marks, unsigned width,
                                        const Fields& highs) {
    const bool are_few = _mm_popcnt_u64(marks) <= 32;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < group_size; i += 16) {
      const auto sixteen = static_cast<__mmask16>(marks >> i);
      const auto first = static_cast<std::size_t>(_mm_popcnt_u64(marks & low_bits(i)));
      const __m512i added =
          are_few ? spread_from_two(highs, first, sixteen)
                  : _mm512_maskz_expand_epi32(sixteen, _mm512_loadu_si512(&highs[first]));
      _mm512_store_si512(&fields[i],
                         _mm512_load_si512(&fields[i]) |
                             _mm512_maskz_sllv_epi32(sixteen, added, sixteen_of(width)));
    }
  }

  TELLTALE_AVX512 static std::uint64_t to_values(const Fields& fields, std::size_t count,
                                                 unsigned /*width*/, std::uint64_t previous,
                                                 const Coding& coding, std::uint64_t* values) {
    return coding.delta ? to_values_as<true>(fields, count, previous, coding, values)
                        : to_values_as<false>(fields, count, previous, coding, values);
  }
};

}  // namespace

TELLTALE_AVX512 [[gnu::flatten]] void take_groups(Unpacking& unpacking,
                                                  std::span<std::uint64_t> values) {
  GroupReader<UnpackingSteps>::take_groups(unpacking, values);
}

}  // namespace telltale::format::avx512
// NOLINTEND(portability-simd-intrinsics)

#endif

// Writing groups with AVX2, eight fields at a time.
#if defined(__x86_64__)

#include "guest/format/avx2_vectors.hpp"
#include "guest/format/group_writer.hpp"
#include "guest/format/kernels_avx2.hpp"
#include "guest/format/portable_steps.hpp"

// NOLINTBEGIN(portability-simd-intrinsics): there is a portable version.
namespace telltale::format::avx2 {
namespace {

TELLTALE_AVX2_INLINE void store_zeros_after(std::uint32_t* end) {
#pragma GCC unroll 4
  for (std::size_t i = 0; i < Fields::zeros_after; i += 8) store_vector(end + i, __m256i{});
}

/// AVX2 has no 64-bit minimum, so this keeps the range of 32-bit distances from one value.
class NearRange {
 public:
  TELLTALE_AVX2 explicit NearRange(std::uint64_t centre)
      : floor_(centre - reach), floors_(four_of(floor_)), min_(four_of(reach)), max_(min_) {}

  TELLTALE_AVX2 void cover(__m256i values) {
    const __m256i distances = _mm256_sub_epi64(values, floors_);
    min_ = _mm256_min_epu32(min_, distances);
    max_ = _mm256_max_epu32(max_, distances);
  }

  /// False if a value was too far away to tell.
  TELLTALE_AVX2 bool finish(Range& range) const {
    __m128i min = _mm_min_epu32(_mm256_castsi256_si128(min_), _mm256_extracti128_si256(min_, 1));
    __m128i max = _mm_max_epu32(_mm256_castsi256_si128(max_), _mm256_extracti128_si256(max_, 1));
    min = _mm_min_epu32(min, _mm_unpackhi_epi64(min, min));
    max = _mm_max_epu32(max, _mm_unpackhi_epi64(max, max));
    const auto farthest = static_cast<std::uint64_t>(_mm_cvtsi128_si64(max));
    range.min =
        static_cast<std::int64_t>(floor_ + static_cast<std::uint64_t>(_mm_cvtsi128_si64(min)));
    range.max = static_cast<std::int64_t>(floor_ + farthest);
    return farthest <= UINT32_MAX && range.min <= range.max;
  }

 private:
  static constexpr std::uint64_t reach = std::uint64_t{1} << 31;
  std::uint64_t floor_;
  __m256i floors_;
  __m256i min_;
  __m256i max_;
};

struct NearSurvey {
  NearRange values;
  NearRange deltas;
  __m256i delta_bits{};

  TELLTALE_AVX2_INLINE void cover(__m256i four, __m256i before) {
    const __m256i steps = _mm256_sub_epi64(four, before);
    values.cover(four);
    deltas.cover(steps);
    delta_bits |= steps;
  }
};

template <bool Delta>
struct FieldMaker {
  const std::uint64_t* values;
  std::uint64_t previous;
  __m256i base;
  __m256i shift;
  __m256i in_any;
  __m256i in_all;

  TELLTALE_AVX2_INLINE __m256 four_at(std::size_t i) {
    __m256i terms = _mm256_sub_epi64(load_vector(values + i), base);
    if constexpr (Delta) terms = _mm256_sub_epi64(terms, load_before(values, i, previous));
    in_any |= terms;
    return _mm256_castsi256_ps(_mm256_srlv_epi64(terms, shift));
  }
  TELLTALE_AVX2_INLINE void put_eight(std::size_t i, Fields& fields) {
    const __m256i low_words =
        _mm256_castps_si256(_mm256_shuffle_ps(four_at(i), four_at(i + 4), 0x88));
    in_all &= low_words;
    // Or the compiler leaves these sums to the end, and spills what they are made of.
    asm("" : "+x"(in_any), "+x"(in_all));
    store_vector(&fields[i], _mm256_permute4x64_epi64(low_words, 0xd8));
  }
};

/// For 8 values or more.
template <bool Delta>
TELLTALE_AVX2_INLINE FieldBits to_fields_as(const std::uint64_t* values, std::size_t count,
                                            std::uint64_t previous, const Coding& coding,
                                            Fields& fields) {
  FieldMaker<Delta> maker{values, previous,  four_of(coding.base), four_of(coding.shift),
                          {},     ~__m256i{}};
  if (count == group_size) [[likely]] {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < group_size; i += 8) maker.put_eight(i, fields);
  } else {
    for (std::size_t i = 0; i + 8 < count; i += 8) maker.put_eight(i, fields);
    maker.put_eight(count - 8, fields);
    store_zeros_after(&fields[count]);
  }
  // Both at once: the even lanes gather `in_any`, and the odd ones what `in_all` lacks.
  const __m256i lacking = ~maker.in_all;
  const __m256i both =
      _mm256_unpacklo_epi64(maker.in_any, lacking) | _mm256_unpackhi_epi64(maker.in_any, lacking);
  const __m128i two = _mm256_castsi256_si128(both) | _mm256_extracti128_si256(both, 1);
  const auto lacks = static_cast<std::uint64_t>(two[1]);
  return {static_cast<std::uint64_t>(two[0]), ~static_cast<std::uint32_t>(lacks | lacks >> 32)};
}

// Packing joins neighbouring lanes, each of which holds `bits` bits, into lanes twice the size.

TELLTALE_AVX2_INLINE __m256i join_to_32(__m256i lanes, std::size_t bits) {
  // The product is of signed numbers.
  if (bits < 15) return _mm256_madd_epi16(lanes, eight_of(1U | 65536U << bits));
  const __m256i high = _mm256_sllv_epi32(_mm256_srli_epi32(lanes, 16), eight_of(bits));
  return _mm256_blend_epi16(lanes, __m256i{}, 0xaa) | high;
}

TELLTALE_AVX2_INLINE __m256i join_to_64(__m256i lanes, std::size_t bits) {
  const __m256i high = _mm256_sllv_epi64(_mm256_srli_epi64(lanes, 32), four_of(bits));
  return _mm256_blend_epi32(lanes, __m256i{}, 0xaa) | high;
}

TELLTALE_AVX2_INLINE __m256i join_to_128(__m256i lanes, std::size_t bits) {
  // A shift by 64 leaves nothing.
  const __m256i up = _mm256_blend_epi32(four_of(bits), four_of(64), 0xcc);
  const __m256i down = _mm256_blend_epi32(__m256i{}, four_of(64 - bits), 0xcc);
  return _mm256_sllv_epi64(_mm256_unpackhi_epi64(lanes, lanes), up) |
         _mm256_srlv_epi64(lanes, down);
}

TELLTALE_AVX2_INLINE __m256i sixteen_at(const std::uint32_t* fields, __m256i mask) {
  return _mm256_packus_epi32(load_vector(fields) & mask, load_vector(fields + 8) & mask);
}

TELLTALE_AVX2_INLINE void pack_up_to_8(const Fields& fields, std::size_t count, std::size_t width,
                                       std::uint8_t* out) {
  const __m256i mask = eight_of((1U << width) - 1);
  const __m256i in_order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
  const __m256i to_16 = _mm256_set1_epi16(static_cast<short>(1U | 256U << width));
  const __m256i to_32 = eight_of(1U | 65536ULL << (2 * width));
  for (std::size_t i = 0; i < count; i += 32, out += 4 * width) {
    const __m256i bytes = _mm256_permutevar8x32_epi32(
        _mm256_packus_epi16(sixteen_at(&fields[i], mask), sixteen_at(&fields[i + 16], mask)),
        in_order);
    if (width == 8) {
      store_vector(out, bytes);
      continue;
    }
    const __m256i quartets = _mm256_madd_epi16(_mm256_maddubs_epi16(to_16, bytes), to_32);
    store_halves(out, 2 * width, join_to_128(join_to_64(quartets, 4 * width), 8 * width));
  }
}

TELLTALE_AVX2_INLINE void pack_up_to_16(const Fields& fields, std::size_t count, std::size_t width,
                                        std::uint8_t* out) {
  const __m256i mask = eight_of((1U << width) - 1);
  for (std::size_t i = 0; i < count; i += 16, out += 2 * width) {
    const __m256i shorts = _mm256_permute4x64_epi64(sixteen_at(&fields[i], mask), 0xd8);
    store_halves(out, width,
                 join_to_128(join_to_64(join_to_32(shorts, width), 2 * width), 4 * width));
  }
}

TELLTALE_AVX2_INLINE void pack_up_to_32(const Fields& fields, std::size_t count, std::size_t width,
                                        std::uint8_t* out) {
  const __m256i mask = eight_of((std::uint64_t{1} << width) - 1);
  // At an odd width the upper four fields start in the middle of a byte.
  const std::size_t offset = 4 * width % 8;
  const __m256i up = _mm256_blend_epi32(__m256i{}, four_of(offset), 0xf0);
  const __m256i down = _mm256_sub_epi64(four_of(64), up);
  const __m128i shared_byte =
      _mm_insert_epi8(_mm_set1_epi8(-1), offset != 0 ? static_cast<int>(width / 2) : -1, 0);
  for (std::size_t i = 0; i < count; i += 8, out += width) {
    const __m256i halves =
        join_to_128(join_to_64(load_vector(&fields[i]) & mask, width), 2 * width);
    const __m256i placed =
        _mm256_sllv_epi64(halves, up) | _mm256_srlv_epi64(_mm256_slli_si256(halves, 8), down);
    const __m128i lower = _mm256_castsi256_si128(halves);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(out), lower);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(out + width / 2),
                     _mm256_extracti128_si256(placed, 1) | _mm_shuffle_epi8(lower, shared_byte));
  }
}

TELLTALE_AVX2_INLINE __m256i sixteen_that_fit(const std::uint32_t* fields, __m256i too_high) {
  return _mm256_packs_epi32(_mm256_cmpeq_epi32(load_vector(fields) & too_high, __m256i{}),
                            _mm256_cmpeq_epi32(load_vector(fields + 8) & too_high, __m256i{}));
}

TELLTALE_AVX2_INLINE std::uint64_t half_that_fit(const std::uint32_t* fields, __m256i too_high) {
  const __m256i bytes = _mm256_packs_epi16(sixteen_that_fit(fields, too_high),
                                           sixteen_that_fit(fields + 16, too_high));
  const __m256i in_order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
  return static_cast<std::uint32_t>(
      _mm256_movemask_epi8(_mm256_permutevar8x32_epi32(bytes, in_order)));
}

struct PackingSteps {
  TELLTALE_AVX2 static Survey survey(const std::uint64_t* values, std::size_t count,
                                     std::uint64_t previous) {
    if (count < 4) return PortableSteps::survey(values, count, previous);
    NearSurvey near{NearRange(values[0]), NearRange(values[0] - previous)};
    near.cover(load_vector(values), load_before(values, 0, previous));
    // From the end back, so that it is the second four that may overlap the first.
#pragma GCC unroll 2
    for (std::size_t end = count; end > 4; end -= 4) {
      near.cover(load_vector(values + end - 4), load_vector(values + end - 5));
    }
    Survey found{{}, {}, or_lanes(near.delta_bits)};
    if (near.values.finish(found.values) && near.deltas.finish(found.deltas)) return found;
    return PortableSteps::survey(values, count, previous);
  }

  TELLTALE_AVX2 static FieldBits to_fields(const std::uint64_t* values, std::size_t count,
                                           std::uint64_t previous, const Coding& coding,
                                           Fields& fields) {
    if (count < 8) return PortableSteps::to_fields(values, count, previous, coding, fields);
    return coding.delta ? to_fields_as<true>(values, count, previous, coding, fields)
                        : to_fields_as<false>(values, count, previous, coding, fields);
  }

  TELLTALE_AVX2 static void pack(const Fields& fields, std::size_t count, unsigned width,
                                 std::uint8_t* out) {
    if (width <= 8) return pack_up_to_8(fields, count, width, out);
    if (width <= 16) return pack_up_to_16(fields, count, width, out);
    pack_up_to_32(fields, count, width, out);
  }

  TELLTALE_AVX2 static std::uint64_t mark_wider(const Fields& fields, unsigned width) {
    const __m256i too_high = eight_of(~std::uint64_t{0} << width);
    return ~(half_that_fit(fields.data(), too_high) | half_that_fit(&fields[32], too_high) << 32);
  }

  TELLTALE_AVX2 static void take_highs(const Fields& fields, std::uint64_t marks, unsigned width,
                                       Fields& highs) {
    std::uint32_t* high = highs.data();
#pragma GCC unroll 8
    for (std::size_t i = 0; i < group_size; i += 8) {
      const std::uint64_t eight = marks >> i & 0xff;
      const __m256i taken = _mm256_permutevar8x32_epi32(load_vector(&fields[i]),
                                                        load_lanes(lane_tables.marked[eight]));
      store_vector(high, _mm256_srlv_epi32(taken, eight_of(width)));
      high += _mm_popcnt_u64(eight);
    }
    store_zeros_after(high);
  }
};

}  // namespace

TELLTALE_AVX2 [[gnu::flatten]] void put_groups(Packing& packing,
                                               std::span<const std::uint64_t> values) {
  GroupWriter<PackingSteps>::put_groups(packing, values);
}

}  // namespace telltale::format::avx2
// NOLINTEND(portability-simd-intrinsics)

#endif

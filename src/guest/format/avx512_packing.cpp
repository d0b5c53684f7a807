// Writing groups with AVX-512, sixteen fields at a time.
#if defined(__x86_64__)

#include "guest/format/avx512_vectors.hpp"
#include "guest/format/group_writer.hpp"
#include "guest/format/portable_steps.hpp"

// NOLINTBEGIN(portability-simd-intrinsics): there is a portable version.
namespace telltale::format::avx512 {
namespace {

/// How eight pairs of fields, one in each 64-bit lane, come to lie end to end. Each is shifted to
/// its place within a byte, and no byte then has bits of two even pairs, or of two odd ones.
struct alignas(64) Placement {
  std::array<std::uint64_t, 8> shifts;
  std::array<std::array<std::uint8_t, 64>, 2> sources;  ///< From the even pairs, and the odd.
  std::array<std::uint64_t, 2> has_source;
};

/// A byte holds four pairs of single bits, and a shifted pair of 31 overflows its lane.
constexpr bool has_placement(unsigned width) { return width != 1 && width != 31; }

constexpr auto placements = [] {
  std::array<Placement, max_narrow_width + 1> all{};
  for (unsigned width = 1; width < all.size(); ++width) {
    for (unsigned pair = 0; pair < 8 && has_placement(width); ++pair) {
      const unsigned start = 2 * width * pair;
      all[width].shifts[pair] = start % 8;
      for (unsigned byte = start / 8; 8 * byte < start + 2 * width; ++byte) {
        all[width].sources[pair % 2][byte] = static_cast<std::uint8_t>(8 * pair + byte - start / 8);
        all[width].has_source[pair % 2] |= std::uint64_t{1} << byte;
      }
    }
  }
  return all;
}();

template <bool Delta>
struct FieldMaker {
  const std::uint64_t* values;
  std::uint64_t present;  ///< A mark for each value.
  __m512i base;
  __m512i shift;
  __m512i earlier;
  __m512i in_any;
  __m512i in_all;

  /// In order. Those past the end are 0.
  TELLTALE_AVX512_INLINE __m512i eight_at(std::size_t i) {
    const auto marks = static_cast<__mmask8>(present >> i);
    const __m512i eight = _mm512_maskz_loadu_epi64(marks, values + i);
    const __m512i origins = Delta ? _mm512_add_epi64(before_each(eight, earlier), base) : base;
    const __m512i terms = _mm512_maskz_sub_epi64(marks, eight, origins);
    earlier = eight;
    in_any |= terms;
    return _mm512_srlv_epi64(terms, shift);
  }
  TELLTALE_AVX512_INLINE void put_sixteen(std::size_t i, Fields& fields) {
    const __m512i low_words =
        _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    const __m512i first = eight_at(i);
    const __m512i sixteen = _mm512_permutex2var_epi32(first, low_words, eight_at(i + 8));
    in_all = _mm512_mask_and_epi32(in_all, static_cast<__mmask16>(present >> i), in_all, sixteen);
    _mm512_store_si512(&fields[i], sixteen);
  }
};

template <bool Delta>
TELLTALE_AVX512_INLINE FieldBits to_fields_as(const std::uint64_t* values, std::size_t count,
                                              std::uint64_t previous, const Coding& coding,
                                              Fields& fields) {
  FieldMaker<Delta> maker{
      values, low_bits(count), eight_of(coding.base), eight_of(coding.shift), eight_of(previous),
      {},     ~__m512i{}};
#pragma GCC unroll 4
  for (std::size_t i = 0; i < group_size; i += 16) maker.put_sixteen(i, fields);
  // Both at once: the even lanes gather `in_any`, and the odd ones what `in_all` lacks.
  const __m512i lacking = ~maker.in_all;
  const __m512i both =
      _mm512_unpacklo_epi64(maker.in_any, lacking) | _mm512_unpackhi_epi64(maker.in_any, lacking);
  const __m256i four = _mm512_castsi512_si256(both) | _mm512_extracti64x4_epi64(both, 1);
  const __m128i two = _mm256_castsi256_si128(four) | _mm256_extracti128_si256(four, 1);
  const auto lacks = static_cast<std::uint64_t>(two[1]);
  return {static_cast<std::uint64_t>(two[0]), ~static_cast<std::uint32_t>(lacks | lacks >> 32)};
}

class LaneRanges {
 public:
  TELLTALE_AVX512 LaneRanges() : min_(eight_of(INT64_MAX)), max_(~min_) {}

  TELLTALE_AVX512 void cover(__mmask8 marks, __m512i values) {
    min_ = _mm512_mask_min_epi64(min_, marks, min_, values);
    max_ = _mm512_mask_max_epi64(max_, marks, max_, values);
  }
  TELLTALE_AVX512 [[nodiscard]] Range of_all() const {
    return {_mm512_reduce_min_epi64(min_), _mm512_reduce_max_epi64(max_)};
  }

 private:
  __m512i min_;
  __m512i max_;
};

/// A mark for each of a whole group's fields that has any of `bits`.
TELLTALE_AVX512_INLINE std::uint64_t mark_with(const Fields& fields, __m512i bits) {
  const __mmask32 low =
      _mm512_kunpackw(_mm512_test_epi32_mask(_mm512_load_si512(&fields[16]), bits),
                      _mm512_test_epi32_mask(_mm512_load_si512(fields.data()), bits));
  const __mmask32 high =
      _mm512_kunpackw(_mm512_test_epi32_mask(_mm512_load_si512(&fields[48]), bits),
                      _mm512_test_epi32_mask(_mm512_load_si512(&fields[32]), bits));
  return _mm512_kunpackd(high, low);
}

struct PackingSteps {
  TELLTALE_AVX512 static Survey survey(const std::uint64_t* values, std::size_t count,
                                       std::uint64_t previous) {
    LaneRanges of_values;
    LaneRanges of_deltas;
    __m512i delta_bits{};
    __m512i earlier = eight_of(previous);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < group_size; i += 8) {
      const auto marks = static_cast<__mmask8>(low_bits(count) >> i);
      const __m512i eight = _mm512_maskz_loadu_epi64(marks, values + i);
      const __m512i deltas = _mm512_maskz_sub_epi64(marks, eight, before_each(eight, earlier));
      earlier = eight;
      of_values.cover(marks, eight);
      of_deltas.cover(marks, deltas);
      delta_bits |= deltas;
    }
    return {of_values.of_all(), of_deltas.of_all(),
            static_cast<std::uint64_t>(_mm512_reduce_or_epi64(delta_bits))};
  }

  /// Zeros fill the rest of the group.
  TELLTALE_AVX512 static FieldBits to_fields(const std::uint64_t* values, std::size_t count,
                                             std::uint64_t previous, const Coding& coding,
                                             Fields& fields) {
    return coding.delta ? to_fields_as<true>(values, count, previous, coding, fields)
                        : to_fields_as<false>(values, count, previous, coding, fields);
  }

  // One way for nearly all widths: a branch on them would cost more than it could save.
  TELLTALE_AVX512 static void pack(const Fields& fields, std::size_t count, unsigned width,
                                   std::uint8_t* out) {
    if (width == 1) return store(out, mark_with(fields, sixteen_of(1)) & low_bits(count));
    if (!has_placement(width)) return PortableSteps::pack(fields, count, width, out);
    const Placement& placement = placements[width];
    const __m512i shifts = _mm512_load_si512(placement.shifts.data());
    const __m512i even = _mm512_load_si512(placement.sources[0].data());
    const __m512i odd = _mm512_load_si512(placement.sources[1].data());
    const std::uint64_t mask = low_bits(width);
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; i += 16, out += std::size_t{2} * width) {
      const __m512i sixteen = _mm512_load_si512(&fields[i]) & sixteen_of(mask);
      const __m512i seconds = _mm512_srlv_epi64(sixteen, eight_of(32 - width));
      const __m512i pairs =
          _mm512_sllv_epi64((sixteen & eight_of(mask)) | (seconds & eight_of(~mask)), shifts);
      _mm512_storeu_si512(out,
                          _mm512_maskz_permutexvar_epi8(placement.has_source[0], even, pairs) |
                              _mm512_maskz_permutexvar_epi8(placement.has_source[1], odd, pairs));
    }
  }

  TELLTALE_AVX512 static std::uint64_t mark_wider(const Fields& fields, unsigned width) {
    return mark_with(fields, sixteen_of(~std::uint64_t{0} << width));
  }

  TELLTALE_AVX512 static void take_highs(const Fields& fields, std::uint64_t marks, unsigned width,
                                         Fields& highs) {
    std::uint32_t* high = highs.data();
#pragma GCC unroll 4
    for (std::size_t i = 0; i < group_size; i += 16) {
      const auto sixteen = static_cast<__mmask16>(marks >> i);
      const __m512i all = _mm512_srlv_epi32(_mm512_load_si512(&fields[i]), sixteen_of(width));
      // Not the form that stores, which is very slow on Zen 4.
      _mm512_storeu_si512(high, _mm512_mask_compress_epi32(all, sixteen, all));
      high += _mm_popcnt_u32(sixteen);
    }
    _mm512_storeu_si512(high, __m512i{});
  }
};

}  // namespace

TELLTALE_AVX512 [[gnu::flatten]] void put_groups(Packing& packing,
                                                 std::span<const std::uint64_t> values) {
  GroupWriter<PackingSteps>::put_groups(packing, values);
}

}  // namespace telltale::format::avx512
// NOLINTEND(portability-simd-intrinsics)

#endif

#if defined(__x86_64__)

#include "guest/format/kernels_x86.hpp"

// GCC 12 takes the intrinsics' own "undefined" operands for uninitialised variables.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include <array>

#include "guest/format/kernels_portable.hpp"

#define TELLTALE_AVX2 [[gnu::target("avx2,bmi2")]]
#define TELLTALE_AVX512 [[gnu::target("avx2,bmi2,avx512f,avx512bw,avx512vbmi")]]

// NOLINTBEGIN(portability-simd-intrinsics): kernels_portable.hpp is the portable version.
namespace telltale::format {
namespace {

constexpr long long as_lane(std::uint64_t value) { return static_cast<long long>(value); }

// Four values at a time, in whole groups. A column's last group takes the portable path.
namespace avx2 {

TELLTALE_AVX2 __m256i load_four(const std::uint64_t* values) {
  return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(values));
}

/// The values before those at `values + i`.
TELLTALE_AVX2 __m256i load_before(const std::uint64_t* values, std::size_t i,
                                  std::uint64_t previous) {
  if (i != 0) return load_four(values + i - 1);
  return _mm256_set_epi64x(as_lane(values[2]), as_lane(values[1]), as_lane(values[0]),
                           as_lane(previous));
}

TELLTALE_AVX2 std::uint64_t or_lanes(__m256i lanes) {
  const __m128i two = _mm256_castsi256_si128(lanes) | _mm256_extracti128_si256(lanes, 1);
  return static_cast<std::uint64_t>(_mm_cvtsi128_si64(two | _mm_unpackhi_epi64(two, two)));
}

/// AVX2 has no 64-bit minimum, so this keeps the range of 32-bit distances from one value.
class NearRange {
 public:
  TELLTALE_AVX2 explicit NearRange(std::uint64_t centre)
      : floor_(centre - reach),
        floors_(_mm256_set1_epi64x(as_lane(floor_))),
        min_(_mm256_set1_epi64x(reach)),
        max_(min_) {}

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

TELLTALE_AVX2 Survey survey(const std::uint64_t* values, std::size_t count,
                            std::uint64_t previous) {
  if (count != group_size) return portable::survey(values, count, previous);
  NearRange near_values(values[0]);
  NearRange near_deltas(values[0] - previous);
  __m256i delta_bits = _mm256_setzero_si256();
#pragma GCC unroll 16
  for (std::size_t i = 0; i < group_size; i += 4) {
    const __m256i four = load_four(values + i);
    const __m256i deltas = _mm256_sub_epi64(four, load_before(values, i, previous));
    near_values.cover(four);
    near_deltas.cover(deltas);
    delta_bits |= deltas;
  }
  Survey found{{}, {}, or_lanes(delta_bits)};
  if (near_values.finish(found.values) && near_deltas.finish(found.deltas)) return found;
  return portable::survey(values, count, previous);
}

TELLTALE_AVX2 std::uint64_t pack(const std::uint64_t* values, std::size_t count,
                                 std::uint64_t previous, const Coding& coding, std::uint8_t* out) {
  const unsigned width = coding.width;
  if (count != group_size || width > portable::max_quartet_width) {
    return portable::pack(values, count, previous, coding, out);
  }
  const __m256i carried = _mm256_set1_epi64x(coding.delta ? -1 : 0);
  const __m256i base = _mm256_set1_epi64x(as_lane(coding.base));
  const __m256i shift = _mm256_set1_epi64x(coding.shift);
  const __m256i places = _mm256_set_epi64x(3LL * width, 2LL * width, width, 0);
  portable::BitWriter bits(out);
  __m256i all_bits = _mm256_setzero_si256();
#pragma GCC unroll 16
  for (std::size_t i = 0; i < group_size; i += 4) {
    const __m256i predicted = _mm256_add_epi64(load_before(values, i, previous) & carried, base);
    const __m256i terms = _mm256_sub_epi64(load_four(values + i), predicted);
    all_bits |= terms;
    bits.append(or_lanes(_mm256_sllv_epi64(_mm256_srlv_epi64(terms, shift), places)), 4 * width);
  }
  return or_lanes(all_bits);
}

TELLTALE_AVX2 std::uint64_t unpack(const std::uint8_t* in, std::size_t count,
                                   std::uint64_t previous, const Coding& coding,
                                   std::uint64_t* values) {
  const unsigned width = coding.width;
  if (count != group_size || width > portable::max_quartet_width) {
    return portable::unpack(in, count, previous, coding, values);
  }
  const bool delta = coding.delta;
  const __m256i base = _mm256_set1_epi64x(as_lane(coding.base));
  const __m256i shift = _mm256_set1_epi64x(coding.shift);
  const __m256i mask = _mm256_set1_epi64x(as_lane(low_bits(width)));
  const __m256i places = _mm256_set_epi64x(3LL * width, 2LL * width, width, 0);
  __m256i carry = _mm256_set1_epi64x(as_lane(previous));
  __m256i four = carry;
  for (std::size_t i = 0; i < group_size; i += 4) {
    const std::size_t bit = i * width;
    const __m256i quartet =
        _mm256_set1_epi64x(as_lane(load<std::uint64_t>(in + bit / 8) >> (bit % 8)));
    four =
        _mm256_add_epi64(_mm256_sllv_epi64(_mm256_srlv_epi64(quartet, places) & mask, shift), base);
    if (delta) {
      four = _mm256_add_epi64(four, _mm256_slli_si256(four, 8));
      const __m256i lower_sum = _mm256_permute4x64_epi64(four, 0x55);
      four = _mm256_add_epi64(four, _mm256_blend_epi32(lower_sum, _mm256_setzero_si256(), 0x0f));
      const __m256i sum = _mm256_permute4x64_epi64(four, 0xff);
      four = _mm256_add_epi64(four, carry);
      carry = _mm256_add_epi64(carry, sum);
    }
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(values + i), four);
  }
  return static_cast<std::uint64_t>(four[3]);
}

}  // namespace avx2

// Eight values at a time. Eight fields fill exactly `width` bytes, so each width needs only one
// arrangement of bytes.
namespace avx512 {

struct alignas(64) Arrangement {
  using Picks = std::array<std::uint8_t, 64>;
  /// Lane i takes the 8 packed bytes that start with field i.
  Picks spread;
  /// Packed bytes from lanes. From 8 bits on, a byte holds at most one even field and one odd.
  std::array<Picks, 2> join;
  std::array<std::uint64_t, 2> joined_bytes;
  std::array<std::uint8_t, 8> bit_offsets;
};

constexpr Arrangement arrange(unsigned width) {
  Arrangement made{};
  for (unsigned lane = 0; lane < 8; ++lane) {
    const unsigned first_byte = lane * width / 8;
    const unsigned offset = lane * width % 8;
    made.bit_offsets[lane] = static_cast<std::uint8_t>(offset);
    for (unsigned byte = 0; byte < 8; ++byte) {
      made.spread[8 * lane + byte] = static_cast<std::uint8_t>(first_byte + byte);
      if (8 * byte >= offset + width) continue;
      made.join[lane % 2][first_byte + byte] = static_cast<std::uint8_t>(8 * lane + byte);
      made.joined_bytes[lane % 2] |= std::uint64_t{1} << (first_byte + byte);
    }
  }
  return made;
}

constexpr auto arrangements = [] {
  std::array<Arrangement, max_unaligned_width + 2> all{};
  for (unsigned width = 0; width <= max_unaligned_width; ++width) all[width] = arrange(width);
  all.back() = arrange(64);
  return all;
}();

const Arrangement& arrangement_of(unsigned width) {
  return width <= max_unaligned_width ? arrangements[width] : arrangements.back();
}

TELLTALE_AVX512 __m512i bit_offsets_of(const Arrangement& arrangement) {
  return _mm512_cvtepu8_epi64(_mm_cvtsi64_si128(load<long long>(arrangement.bit_offsets.data())));
}

/// Four rows' fields are picked from each 128 bytes, where they fit.
TELLTALE_AVX512 void gather(Bytes bytes, std::size_t stride, std::size_t size,
                            std::span<std::uint64_t> values) {
  constexpr std::size_t window = 128;
  std::size_t done = 0;
  if (3 * stride + size <= window) {
    const auto picks_of = [stride](std::size_t row) {
      return as_lane(0x0706050403020100 + row * stride * 0x0101010101010101);
    };
    const __m512i picks = _mm512_set4_epi64(picks_of(3), picks_of(2), picks_of(1), picks_of(0));
    const __mmask64 kept = low_bits(static_cast<unsigned>(size)) * 0x0101010101010101;
    for (; done + 8 <= values.size() && (done + 4) * stride + window <= bytes.size(); done += 8) {
      const std::uint8_t* low = bytes.data() + done * stride;
      const std::uint8_t* high = low + 4 * stride;
      const __m512i first = _mm512_maskz_permutex2var_epi8(kept, _mm512_loadu_si512(low), picks,
                                                           _mm512_loadu_si512(low + 64));
      const __m512i last = _mm512_maskz_permutex2var_epi8(kept, _mm512_loadu_si512(high), picks,
                                                          _mm512_loadu_si512(high + 64));
      _mm512_storeu_si512(values.data() + done, _mm512_mask_blend_epi64(0xf0, first, last));
    }
  }
  if (done == values.size()) return;
  portable::gather(bytes.subspan(done * stride), stride, size, values.subspan(done));
}

/// Calls `step(i, lanes)` for each eight values, with a mask of the lanes that hold one.
template <class Step>
TELLTALE_AVX512 [[gnu::always_inline]] inline void for_each_eight(std::size_t count, Step& step) {
  if (count == group_size) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < group_size; i += 8) step(i, 0xff);
    return;
  }
  const std::uint64_t present = low_bits(static_cast<unsigned>(count));
  for (std::size_t i = 0; i < count; i += 8) step(i, static_cast<__mmask8>(present >> i));
}

/// In each pair of lanes, the least of that pair of `even` and then of `odd`.
TELLTALE_AVX512 __m512i interleaved_min(__m512i even, __m512i odd) {
  return _mm512_min_epi64(_mm512_unpacklo_epi64(even, odd), _mm512_unpackhi_epi64(even, odd));
}

struct SurveyStep {
  const std::uint64_t* values;
  __m512i before;
  __m512i min_value;
  __m512i max_value;
  __m512i min_delta;
  __m512i max_delta;
  __m512i delta_bits;

  TELLTALE_AVX512 [[gnu::always_inline]] void operator()(std::size_t i, __mmask8 lanes) {
    const __m512i eight = _mm512_maskz_loadu_epi64(lanes, values + i);
    const __m512i deltas =
        _mm512_maskz_sub_epi64(lanes, eight, _mm512_alignr_epi64(eight, before, 7));
    before = eight;
    min_value = _mm512_mask_min_epi64(min_value, lanes, min_value, eight);
    max_value = _mm512_mask_max_epi64(max_value, lanes, max_value, eight);
    min_delta = _mm512_mask_min_epi64(min_delta, lanes, min_delta, deltas);
    max_delta = _mm512_mask_max_epi64(max_delta, lanes, max_delta, deltas);
    delta_bits |= deltas;
  }
};

TELLTALE_AVX512 Survey survey(const std::uint64_t* values, std::size_t count,
                              std::uint64_t previous) {
  const __m512i highest = _mm512_set1_epi64(INT64_MAX);
  const __m512i before = _mm512_set1_epi64(as_lane(previous));
  SurveyStep step{values, before, highest, ~highest, highest, ~highest, _mm512_setzero_si512()};
  for_each_eight(count, step);
  // The four reductions share their shuffles, as the greatest x is the complement of the least ~x.
  const __m512i of_values = interleaved_min(step.min_value, ~step.max_value);
  const __m512i of_deltas = interleaved_min(step.min_delta, ~step.max_delta);
  __m512i both = _mm512_min_epi64(_mm512_shuffle_i64x2(of_values, of_deltas, 0x44),
                                  _mm512_shuffle_i64x2(of_values, of_deltas, 0xee));
  both = _mm512_min_epi64(both, _mm512_shuffle_i64x2(both, both, 0xb1));
  return {{both[0], ~both[1]},
          {both[4], ~both[5]},
          static_cast<std::uint64_t>(_mm512_reduce_or_epi64(step.delta_bits))};
}

/// Turns values into fields, eight after eight.
struct Fields {
  const std::uint64_t* values;
  __m512i before;
  __m512i base;
  __m512i shift;
  __m512i all_bits;
  __mmask8 carried;

  TELLTALE_AVX512 [[gnu::always_inline]] __m512i next(std::size_t i, __mmask8 lanes) {
    const __m512i eight = _mm512_maskz_loadu_epi64(lanes, values + i);
    const __m512i predicted =
        _mm512_add_epi64(_mm512_maskz_alignr_epi64(carried, eight, before, 7), base);
    before = eight;
    const __m512i terms = _mm512_maskz_sub_epi64(lanes, eight, predicted);
    all_bits |= terms;
    return _mm512_srlv_epi64(terms, shift);
  }
  TELLTALE_AVX512 [[gnu::always_inline]] std::uint64_t finish() const {
    return static_cast<std::uint64_t>(_mm512_reduce_or_epi64(all_bits));
  }
};

struct NarrowPackStep {
  Fields fields;
  std::uint8_t* out;
  std::size_t width;
  std::uint64_t field_bits;

  TELLTALE_AVX512 [[gnu::always_inline]] void operator()(std::size_t i, __mmask8 lanes) {
    const auto bytes = _mm_cvtsi128_si64(_mm512_cvtepi64_epi8(fields.next(i, lanes)));
    store(out, _pext_u64(static_cast<std::uint64_t>(bytes), field_bits));
    out += width;
  }
};

struct WidePackStep {
  Fields fields;
  __m512i offsets;
  __m512i even_picks;
  __m512i odd_picks;
  __mmask64 even_bytes;
  __mmask64 odd_bytes;
  std::uint8_t* out;
  std::size_t width;

  TELLTALE_AVX512 [[gnu::always_inline]] void operator()(std::size_t i, __mmask8 lanes) {
    const __m512i placed = _mm512_sllv_epi64(fields.next(i, lanes), offsets);
    _mm512_storeu_si512(out, _mm512_maskz_permutexvar_epi8(even_bytes, even_picks, placed) |
                                 _mm512_maskz_permutexvar_epi8(odd_bytes, odd_picks, placed));
    out += width;
  }
};

TELLTALE_AVX512 std::uint64_t pack(const std::uint64_t* values, std::size_t count,
                                   std::uint64_t previous, const Coding& coding,
                                   std::uint8_t* out) {
  const Fields fields{values,
                      _mm512_set1_epi64(as_lane(previous)),
                      _mm512_set1_epi64(as_lane(coding.base)),
                      _mm512_set1_epi64(coding.shift),
                      _mm512_setzero_si512(),
                      static_cast<__mmask8>(coding.delta ? 0xff : 0)};
  if (coding.width <= 8) {
    NarrowPackStep step{fields, out, coding.width, low_bits(coding.width) * 0x0101010101010101};
    for_each_eight(count, step);
    return step.fields.finish();
  }
  const Arrangement& arrangement = arrangement_of(coding.width);
  WidePackStep step{fields,
                    bit_offsets_of(arrangement),
                    _mm512_load_si512(arrangement.join[0].data()),
                    _mm512_load_si512(arrangement.join[1].data()),
                    arrangement.joined_bytes[0],
                    arrangement.joined_bytes[1],
                    out,
                    coding.width};
  for_each_eight(count, step);
  return step.fields.finish();
}

template <bool Delta>
struct UnpackStep {
  __m512i picks;
  __m512i offsets;
  __m512i mask;
  __m512i shift;
  __m512i base;
  __m512i carry;
  __m512i eight;
  const std::uint8_t* in;
  std::size_t width;
  std::uint64_t* values;

  TELLTALE_AVX512 [[gnu::always_inline]] void operator()(std::size_t i, __mmask8 lanes) {
    const __m512i spread = _mm512_permutexvar_epi8(picks, _mm512_loadu_si512(in));
    in += width;
    eight =
        _mm512_add_epi64(_mm512_sllv_epi64(_mm512_srlv_epi64(spread, offsets) & mask, shift), base);
    if constexpr (Delta) {
      const __m512i zero = _mm512_setzero_si512();
      eight = _mm512_add_epi64(eight, _mm512_alignr_epi64(eight, zero, 7));
      eight = _mm512_add_epi64(eight, _mm512_alignr_epi64(eight, zero, 6));
      eight = _mm512_add_epi64(eight, _mm512_alignr_epi64(eight, zero, 4));
      const __m512i sum = _mm512_permutexvar_epi64(_mm512_set1_epi64(7), eight);
      eight = _mm512_add_epi64(eight, carry);
      carry = _mm512_add_epi64(carry, sum);
    }
    _mm512_mask_storeu_epi64(values + i, lanes, eight);
  }
};

template <bool Delta>
TELLTALE_AVX512 std::uint64_t unpack_as(const std::uint8_t* in, std::size_t count,
                                        std::uint64_t previous, const Coding& coding,
                                        std::uint64_t* values) {
  const Arrangement& arrangement = arrangement_of(coding.width);
  UnpackStep<Delta> step{_mm512_load_si512(arrangement.spread.data()),
                         bit_offsets_of(arrangement),
                         _mm512_set1_epi64(as_lane(low_bits(coding.width))),
                         _mm512_set1_epi64(coding.shift),
                         _mm512_set1_epi64(as_lane(coding.base)),
                         _mm512_set1_epi64(as_lane(previous)),
                         _mm512_setzero_si512(),
                         in,
                         coding.width,
                         values};
  for_each_eight(count, step);
  const __m512i last = _mm512_permutexvar_epi64(_mm512_set1_epi64(as_lane(count - 1)), step.eight);
  return static_cast<std::uint64_t>(last[0]);
}

TELLTALE_AVX512 std::uint64_t unpack(const std::uint8_t* in, std::size_t count,
                                     std::uint64_t previous, const Coding& coding,
                                     std::uint64_t* values) {
  return coding.delta ? unpack_as<true>(in, count, previous, coding, values)
                      : unpack_as<false>(in, count, previous, coding, values);
}

}  // namespace avx512
}  // namespace

constinit const Kernels avx2_kernels{"avx2", portable::gather, avx2::survey, avx2::pack,
                                     avx2::unpack};
constinit const Kernels avx512_kernels{"avx512", avx512::gather, avx512::survey, avx512::pack,
                                       avx512::unpack};

}  // namespace telltale::format
// NOLINTEND(portability-simd-intrinsics)

#endif

// The kernels for AVX2, eight fields at a time. There is no pext or pdep here: AMD's processors
// before Zen 3 take hundreds of cycles over them.
#if defined(__x86_64__)

#include "guest/format/kernels_avx2.hpp"

#include <immintrin.h>

#include "guest/format/bit_fields.hpp"

#define TELLTALE_AVX2 [[gnu::target("avx2,bmi2,popcnt")]]
#define TELLTALE_AVX2_INLINE TELLTALE_AVX2 [[gnu::always_inline]] inline

// NOLINTBEGIN(portability-simd-intrinsics): kernels_portable.cpp is the portable version.
namespace telltale::format {
namespace avx2 {
namespace {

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

TELLTALE_AVX2 Survey survey(const std::uint64_t* values, std::size_t count,
                            std::uint64_t previous) {
  if (count < 4) return portable_kernels.survey(values, count, previous);
  NearSurvey near{NearRange(values[0]), NearRange(values[0] - previous)};
  near.cover(load_vector(values), load_before(values, 0, previous));
  // From the end back, so that it is the second four that may overlap the first.
#pragma GCC unroll 2
  for (std::size_t end = count; end > 4; end -= 4) {
    near.cover(load_vector(values + end - 4), load_vector(values + end - 5));
  }
  Survey found{{}, {}, or_lanes(near.delta_bits)};
  if (near.values.finish(found.values) && near.deltas.finish(found.deltas)) return found;
  return portable_kernels.survey(values, count, previous);
}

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
  const std::uint64_t in_all = ~or_lanes(~maker.in_all);
  return {or_lanes(maker.in_any), static_cast<std::uint32_t>(in_all & in_all >> 32)};
}

TELLTALE_AVX2 FieldBits to_fields(const std::uint64_t* values, std::size_t count,
                                  std::uint64_t previous, const Coding& coding, Fields& fields) {
  if (count < 8) return portable_kernels.to_fields(values, count, previous, coding, fields);
  return coding.delta ? to_fields_as<true>(values, count, previous, coding, fields)
                      : to_fields_as<false>(values, count, previous, coding, fields);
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

TELLTALE_AVX2 std::uint64_t to_values(const Fields& fields, std::size_t count, unsigned width,
                                      std::uint64_t previous, const Coding& coding,
                                      std::uint64_t* values) {
  constexpr unsigned max_summable_width = 26;
  const auto [base, shift, delta] = coding;
  if (count == group_size && !delta) {
    widen_all(fields, group_size, coding, values);
    return (std::uint64_t{fields[group_size - 1]} << shift) + base;
  }
  if (count == group_size && width <= max_summable_width) {
    return sum_up(fields, group_size, previous, coding, values);
  }
  return portable_kernels.to_values(fields, count, width, previous, coding, values);
}

// Packing joins neighbouring lanes, each of which holds `bits` bits, into lanes twice the size.

TELLTALE_AVX2_INLINE __m256i join_to_32(__m256i lanes, std::size_t bits) {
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

TELLTALE_AVX2 void pack(const Fields& fields, std::size_t count, unsigned width,
                        std::uint8_t* out) {
  if (width <= 8) return pack_up_to_8(fields, count, width, out);
  if (width <= 16) return pack_up_to_16(fields, count, width, out);
  pack_up_to_32(fields, count, width, out);
}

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

TELLTALE_AVX2_INLINE __m256i load_halves(const std::uint8_t* from, std::size_t distance) {
  return _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(from + distance),
                             reinterpret_cast<const __m128i*>(from));
}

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

TELLTALE_AVX2 void unpack(const std::uint8_t* in, std::size_t count, unsigned width,
                          Fields& fields) {
  constexpr unsigned max_within_four_bytes = 26;
  if (width > max_within_four_bytes) return unpack_as<true>(in, count, width, fields);
  if (count == group_size) return unpack_as<false>(in, group_size, width, fields);
  unpack_as<false>(in, count, width, fields);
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

TELLTALE_AVX2 std::uint64_t mark_wider(const Fields& fields, unsigned width) {
  const __m256i too_high = eight_of(~std::uint64_t{0} << width);
  return ~(half_that_fit(fields.data(), too_high) | half_that_fit(&fields[32], too_high) << 32);
}

/// For each eight marks, a lane's number in each byte.
struct LaneTables {
  std::array<std::uint64_t, 256> marked;  ///< The marked lanes, in order.
  std::array<std::uint64_t, 256> ranks;   ///< A lane's place among them, or a negative number.
};

constexpr LaneTables lane_tables = [] {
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

TELLTALE_AVX2 void take_highs(const Fields& fields, std::uint64_t marks, unsigned width,
                              Fields& highs) {
  std::uint32_t* high = highs.data();
#pragma GCC unroll 8
  for (std::size_t i = 0; i < group_size; i += 8) {
    const std::uint64_t eight = marks >> i & 0xff;
    const __m256i taken =
        _mm256_permutevar8x32_epi32(load_vector(&fields[i]), load_lanes(lane_tables.marked[eight]));
    store_vector(high, _mm256_srlv_epi32(taken, eight_of(width)));
    high += _mm_popcnt_u64(eight);
  }
  store_zeros_after(high);
}

TELLTALE_AVX2 void add_highs(Fields& fields, std::uint64_t marks, unsigned width,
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

constinit const Kernels avx2_kernels{
    "avx2",          avx2::survey,      avx2::to_fields,  avx2::to_values,
    avx2::pack,      avx2::unpack,      avx2::mark_wider, avx2::take_highs,
    avx2::add_highs, avx2::sort_by_run, avx2::follow_line};

}  // namespace telltale::format
// NOLINTEND(portability-simd-intrinsics)

#endif

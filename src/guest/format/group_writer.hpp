// Chooses each group's coding and writes it. A kernel set compiles this together with its steps,
// since calls between them would cost as much as the steps do.
#pragma once

#include <algorithm>

#include "guest/format/bit_fields.hpp"
#include "guest/format/column.hpp"
#include "guest/format/group.hpp"

namespace telltale::format {

template <class Steps>
class GroupWriter {
 public:
  static void put_groups(Packing& packing, std::span<const std::uint64_t> values) {
    GroupWriter writer(packing);
    const std::uint64_t* group = values.data();
    for (std::size_t left = values.size() / group_size; left != 0; --left, group += group_size) {
      writer.put(group, group_size);
    }
    if (values.size() % group_size != 0) writer.put(group, values.size() % group_size);
    packing.out = writer.out_;
    packing.previous = writer.previous_;
  }

 private:
  /// A split costs time to write and to read, so it must save half a bit a value.
  static constexpr std::size_t least_bits_spared = 8 * split_head_size + group_size / 2;
  static constexpr unsigned does_not_fit = UINT8_MAX;

  explicit GroupWriter(Packing& packing)
      : state_(packing), out_(packing.out), previous_(packing.previous) {}

  void put(const std::uint64_t* group, std::size_t count) {
    std::uint8_t* const code = out_++;
    std::uint8_t flags = 0;
    Fields fields;
    unsigned width = try_as_before(group, count, fields);
    if (width == does_not_fit) [[unlikely]] {
      width = choose_coding(group, count, flags);
      if (width != 0 && width <= max_narrow_width) {
        Steps::to_fields(group, count, previous_, state_.coding, fields);
      }
      if (count == group_size && width <= max_narrow_width)
        state_.low_width = best_low_width(fields, width);
    }
    *code = static_cast<std::uint8_t>(flags | (width > max_narrow_width
                                                   ? put_wide(group, count, width)
                                                   : put_narrow(fields, count, width)));
    previous_ = group[count - 1];
  }

  // Most columns keep one coding for long, and a survey costs more than the packing. So the last
  // coding is simply tried. It stands if the group fits it, unless every field then has its top bit
  // set, which shows that the base is far too low. Returns the width.
  unsigned try_as_before(const std::uint64_t* group, std::size_t count, Fields& fields) {
    if (state_.trusted_groups == 0) return does_not_fit;
    --state_.trusted_groups;
    const FieldBits bits = Steps::to_fields(group, count, previous_, state_.coding, fields);
    const std::uint64_t in_any = bits.in_any >> state_.coding.shift;
    if (in_any > UINT32_MAX || in_any << state_.coding.shift != bits.in_any) return does_not_fit;
    const auto width = static_cast<unsigned>(std::bit_width(in_any));
    if (std::uint64_t{bits.in_all} << 1 >> width != 0) return does_not_fit;
    if (state_.needs_bounds) {
      // The ends of a group are its bounds if it rises in steps too small to wrap around.
      const auto last = static_cast<std::int64_t>(group[count - 1]);
      const bool small_steps =
          state_.coding.delta && (bits.in_any | state_.coding.base) <= UINT32_MAX;
      const bool rises = small_steps && last >= static_cast<std::int64_t>(previous_);
      state_.range.cover(rises ? Range{last, last} : Steps::survey(group, count, previous_).values);
    }
    return width;
  }

  /// Writes the coding if it is a new one, and says so in `flags`. Returns the width.
  unsigned choose_coding(const std::uint64_t* group, std::size_t count, std::uint8_t& flags) {
    constexpr std::size_t usual_recoding_bits = 16;
    constexpr unsigned groups_on_trial = 2;
    constexpr unsigned groups_between_surveys = 24;
    const Survey survey = Steps::survey(group, count, previous_);
    state_.range.cover(survey.values);
    const Coding best = best_coding(survey);
    const unsigned best_width = width_under(best, survey);
    unsigned width = width_under(state_.coding, survey);
    state_.trusted_groups = groups_between_surveys;
    if (width * count > best_width * count + usual_recoding_bits) {
      state_.coding = best;
      width = best_width;
      flags = group_recoded;
      *out_++ = static_cast<std::uint8_t>(best.shift | (best.delta ? mode_delta : 0U));
      out_ = put_unchecked_number(out_, zigzag(best.delta ? best.base : best.base - previous_));
      // A new coding may have been made for an odd group, such as a column's first.
      state_.trusted_groups = groups_on_trial;
    }
    if (width > max_narrow_width) state_.trusted_groups = 0;
    return width;
  }

  // These two return the width, as a group's first byte gives it.

  unsigned put_wide(const std::uint64_t* group, std::size_t count, unsigned width) {
    const auto [base, shift, delta] = state_.coding;
    BitWriter bits(out_);
    for (std::size_t i = 0, before = previous_; i < count; before = group[i++]) {
      const std::uint64_t field = (group[i] - (delta ? before : 0) - base) >> shift;
      width > max_unaligned_width ? store(out_ + 8 * i, field) : bits.append(field, width);
    }
    out_ += packed_size(count, width);
    return width;
  }

  unsigned put_narrow(const Fields& fields, std::size_t count, unsigned width) {
    const unsigned low = state_.low_width;
    if (count == group_size && width > low + least_bits_spared / group_size) {
      const std::uint64_t marks = Steps::mark_wider(fields, low);
      const std::size_t marked = count_bits(marks);
      // With most of its fields marked, the split has come to lie too low.
      if (marked > group_size / 4 * 3) state_.trusted_groups = 0;
      const unsigned high_width = width - low;
      if ((group_size - marked) * high_width >= least_bits_spared) {
        out_[0] = static_cast<std::uint8_t>(high_width);
        store(out_ + 1, marks);
        out_ += split_head_size;
        Fields highs;
        Steps::take_highs(fields, marks, low, highs);
        pack(fields, group_size, low);
        pack(highs, marked, high_width);
        return group_split + low;
      }
    }
    pack(fields, count, width);
    return width;
  }

  void pack(const Fields& fields, std::size_t count, unsigned width) {
    if (width != 0) Steps::pack(fields, count, width, out_);
    out_ += packed_size(count, width);
  }

  static unsigned width_for(std::uint64_t largest_field) {
    const auto width = static_cast<unsigned>(std::bit_width(largest_field));
    return width <= max_unaligned_width ? width : 64;
  }

  static std::uint64_t extent_of(const Range& terms) {
    return static_cast<std::uint64_t>(terms.max) - static_cast<std::uint64_t>(terms.min);
  }

  /// The narrowest coding for a group.
  static Coding best_coding(const Survey& survey) {
    const bool delta = extent_of(survey.deltas) < extent_of(survey.values);
    return {static_cast<std::uint64_t>((delta ? survey.deltas : survey.values).min),
            static_cast<unsigned>(std::countr_zero(survey.delta_bits)) % 64, delta};
  }

  /// The width at which `tried` holds a group, or `does_not_fit`.
  static unsigned width_under(const Coding& tried, const Survey& survey) {
    const Range& terms = tried.delta ? survey.deltas : survey.values;
    const std::uint64_t least = static_cast<std::uint64_t>(terms.min) - tried.base;
    const std::uint64_t greatest = static_cast<std::uint64_t>(terms.max) - tried.base;
    const bool holds =
        least <= greatest && ((least | survey.delta_bits) & low_bits(tried.shift)) == 0;
    return holds ? width_for(greatest >> tried.shift) : does_not_fit;
  }

  /// The width at which a split spares a whole group the most bits, or `width` if none pays.
  static unsigned best_low_width(const Fields& fields, unsigned width) {
    unsigned best = width;
    std::size_t most_spared = least_bits_spared - 1;
    for (unsigned high = least_bits_spared / group_size + 1; high <= width; ++high) {
      const std::size_t unmarked = count_bits(~Steps::mark_wider(fields, width - high));
      if (unmarked * high > most_spared) {
        most_spared = unmarked * high;
        best = width - high;
      }
      if (unmarked * width <= most_spared) break;  // Lower down there can only be fewer.
    }
    return best;
  }

  Packing& state_;
  // Copies, which stay in registers: a store of a byte could change anything in memory.
  std::uint8_t* out_;
  std::uint64_t previous_;
};

}  // namespace telltale::format

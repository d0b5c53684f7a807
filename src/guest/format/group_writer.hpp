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
  // Several groups are planned before any is written. Each plan is a long chain of steps, and the
  // processor overlaps them only if no store whose address depends on one lies between.
  static void put_groups(Packing& packing, std::span<const std::uint64_t> values) {
    GroupWriter writer(packing);
    std::array<Plan, groups_planned_ahead> plans;
    while (values.size() >= group_size) {
      const auto batch = std::span(plans).first(std::min(values.size() / group_size, plans.size()));
      for (Plan& plan : batch) {
        writer.make(plan, values.data(), group_size);
        values = values.subspan(group_size);
      }
      for (const Plan& plan : batch) writer.put(plan, group_size);
    }
    if (!values.empty()) {
      writer.make(plans[0], values.data(), values.size());
      writer.put(plans[0], values.size());
    }
    packing.out = writer.out_;
    packing.previous = writer.previous_;
  }

 private:
  static constexpr std::size_t groups_planned_ahead = 4;
  /// A split costs time to write and to read, so it must save half a bit a value.
  static constexpr std::size_t least_bits_spared = 8 * split_head_size + group_size / 2;
  static constexpr unsigned does_not_fit = UINT8_MAX;

  /// How a group will be written.
  struct Plan {
    Fields fields;        ///< If they are narrow.
    std::uint64_t marks;  ///< If it is split.
    unsigned width;
    unsigned low_width;  ///< Less than `width` if it is split.
    bool is_recoded;
    // If it is recoded or wide.
    const std::uint64_t* values;
    std::uint64_t previous;
    Coding coding;
  };

  explicit GroupWriter(Packing& packing)
      : state_(packing), out_(packing.out), previous_(packing.previous) {}

  void make(Plan& plan, const std::uint64_t* group, std::size_t count) {
    plan.is_recoded = false;
    unsigned width = try_as_before(group, count, plan.fields);
    if (width == does_not_fit) [[unlikely]] {
      width = choose_coding(group, count, plan.is_recoded);
      if (width != 0 && width <= max_narrow_width) {
        Steps::to_fields(group, count, previous_, state_.coding, plan.fields);
      }
      if (count == group_size && width <= max_narrow_width)
        state_.low_width = best_low_width(plan.fields, width);
      plan.values = group;
      plan.previous = previous_;
      plan.coding = state_.coding;
    }
    plan.width = plan.low_width = width;
    if (count == group_size && width <= max_narrow_width) consider_split(plan);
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

  /// Returns the width.
  unsigned choose_coding(const std::uint64_t* group, std::size_t count, bool& is_new) {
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
      is_new = true;
      // A new coding may have been made for an odd group, such as a column's first.
      state_.trusted_groups = groups_on_trial;
    }
    if (width > max_narrow_width) state_.trusted_groups = 0;
    return width;
  }

  void consider_split(Plan& plan) {
    const unsigned low = state_.low_width;
    if (plan.width <= low + least_bits_spared / group_size) return;
    plan.marks = Steps::mark_wider(plan.fields, low);
    const std::size_t marked = count_bits(plan.marks);
    // With most of its fields marked, the split has come to lie too low.
    if (marked > group_size / 4 * 3) [[unlikely]]
      state_.trusted_groups = 0;
    if ((group_size - marked) * (plan.width - low) >= least_bits_spared) plan.low_width = low;
  }

  void put(const Plan& plan, std::size_t count) {
    const bool is_split = plan.low_width != plan.width;
    *out_++ = static_cast<std::uint8_t>((plan.is_recoded ? group_recoded : 0) |
                                        (plan.low_width + (is_split ? group_split : 0)));
    if (plan.is_recoded) [[unlikely]] {
      const auto [base, shift, delta] = plan.coding;
      *out_++ = static_cast<std::uint8_t>(shift | (delta ? mode_delta : 0U));
      out_ = put_unchecked_number(out_, zigzag(delta ? base : base - plan.previous));
    }
    if (is_split) return put_split(plan);
    plan.width > max_narrow_width ? put_wide(plan, count) : pack(plan.fields, count, plan.width);
  }

  void put_wide(const Plan& plan, std::size_t count) {
    const std::uint64_t* const group = plan.values;
    const unsigned width = plan.width;
    const auto [base, shift, delta] = plan.coding;
    BitWriter bits(out_);
    for (std::size_t i = 0, before = plan.previous; i < count; before = group[i++]) {
      const std::uint64_t field = (group[i] - (delta ? before : 0) - base) >> shift;
      width > max_unaligned_width ? store(out_ + 8 * i, field) : bits.append(field, width);
    }
    out_ += packed_size(count, width);
  }

  void put_split(const Plan& plan) {
    const std::uint64_t marks = plan.marks;
    const unsigned low_width = plan.low_width;
    const unsigned high_width = plan.width - low_width;
    out_[0] = static_cast<std::uint8_t>(high_width);
    store(out_ + 1, marks);
    out_ += split_head_size;
    Fields highs;
    Steps::take_highs(plan.fields, marks, low_width, highs);
    pack(plan.fields, group_size, low_width);
    pack(highs, count_bits(marks), high_width);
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

#include "guest/format/column_writer.hpp"

#include <algorithm>

namespace telltale::format {
namespace {

std::uint8_t* put_unchecked_number(std::uint8_t* out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<std::uint8_t>(value | 0x80);
  *out++ = static_cast<std::uint8_t>(value);
  return out;
}

unsigned width_for(std::uint64_t largest_field) {
  const auto width = static_cast<unsigned>(std::bit_width(largest_field));
  return width <= max_unaligned_width ? width : 64;
}

std::uint64_t extent_of(const Range& range) {
  return static_cast<std::uint64_t>(range.max) - static_cast<std::uint64_t>(range.min);
}

/// The narrowest coding for a group.
Coding best_coding(const Survey& survey) {
  const bool delta = extent_of(survey.deltas) < extent_of(survey.values);
  return {static_cast<std::uint64_t>((delta ? survey.deltas : survey.values).min),
          static_cast<unsigned>(std::countr_zero(survey.delta_bits)) % 64, delta};
}

/// The width at which `coding` holds a group; more than 64 if it cannot.
unsigned width_under(const Coding& coding, const Survey& survey) {
  const Range& range = coding.delta ? survey.deltas : survey.values;
  const std::uint64_t least = static_cast<std::uint64_t>(range.min) - coding.base;
  const std::uint64_t greatest = static_cast<std::uint64_t>(range.max) - coding.base;
  const bool holds =
      least <= greatest && ((least | survey.delta_bits) & low_bits(coding.shift)) == 0;
  return holds ? width_for(greatest >> coding.shift) : UINT8_MAX;
}

/// A split costs time to write and to read, so it must save half a bit a value.
constexpr std::size_t least_bits_spared = 8 * split_head_size + group_size / 2;

/// The width at which a split spares a whole group the most bits, or `width` if none pays.
unsigned best_low_width(const Fields& fields, unsigned width, const Kernels& kernels) {
  unsigned best = width;
  std::size_t most_spared = least_bits_spared - 1;
  for (unsigned high = least_bits_spared / group_size + 1; high <= width; ++high) {
    const std::size_t unmarked = count_bits(~kernels.mark_wider(fields, width - high));
    if (unmarked * high > most_spared) {
      most_spared = unmarked * high;
      best = width - high;
    }
    if (unmarked * width <= most_spared) break;  // Lower down there can only be fewer.
  }
  return best;
}

}  // namespace

std::uint8_t* put_column_header(std::uint8_t* out, ColumnKind kind, std::size_t count,
                                std::size_t payload_size) {
  out = put_unchecked_number(out, count << column_kind_bits | static_cast<unsigned>(kind));
  return put_unchecked_number(out, payload_size);
}

void ColumnWriter::put_wide(const std::uint64_t* group, std::size_t count, unsigned width) {
  const auto [base, shift, delta] = coding_;
  std::uint8_t* const out = out_;
  BitWriter bits(out);
  for (std::size_t i = 0, before = previous_; i < count; before = group[i++]) {
    const std::uint64_t field = (group[i] - (delta ? before : 0) - base) >> shift;
    width > max_unaligned_width ? store(out + 8 * i, field) : bits.append(field, width);
  }
  out_ += packed_size(count, width);
}

/// `code` is the group's first byte, as yet without its width.
inline void ColumnWriter::put_narrow(std::uint8_t& code, const Fields& fields, std::size_t count,
                                     unsigned width) {
  const unsigned low = low_width_;
  const bool may_pay = count == group_size && width > low + least_bits_spared / group_size;
  const std::uint64_t marks = may_pay ? kernels_.mark_wider(fields, low) : 0;
  const std::size_t marked = may_pay ? count_bits(marks) : 0;
  // With most of its fields marked, the split has come to lie too low.
  if (marked > group_size / 4 * 3) trusted_groups_ = 0;
  std::uint8_t* out = out_;
  if (!may_pay || (group_size - marked) * (width - low) < least_bits_spared) {
    code |= static_cast<std::uint8_t>(width);
    if (width != 0) kernels_.pack(fields, count, width, out);
    out_ = out + packed_size(count, width);
    return;
  }
  code |= static_cast<std::uint8_t>(group_split + low);
  out[0] = static_cast<std::uint8_t>(width - low);
  store(out + 1, marks);
  out += split_head_size;
  Fields highs;
  kernels_.take_highs(fields, marks, low, highs);
  if (low != 0) kernels_.pack(fields, group_size, low, out);
  out += packed_size(group_size, low);
  kernels_.pack(highs, marked, width - low, out);
  out_ = out + packed_size(marked, width - low);
}

void ColumnWriter::put_surveyed(const std::uint64_t* group, std::size_t count) {
  constexpr std::size_t usual_recoding_bits = 16;
  constexpr unsigned groups_on_trial = 2;
  constexpr unsigned groups_between_surveys = 24;
  const Survey survey = kernels_.survey(group, count, previous_);
  range_.cover(survey.values);
  const Coding best = best_coding(survey);
  const unsigned best_width = width_under(best, survey);
  unsigned width = width_under(coding_, survey);
  std::uint8_t& code = *out_++;
  code = 0;
  if (width * count > best_width * count + usual_recoding_bits) {
    coding_ = best;
    width = best_width;
    code = group_recoded;
    *out_++ = static_cast<std::uint8_t>(best.shift | (best.delta ? mode_delta : 0U));
    out_ = put_unchecked_number(out_, zigzag(best.delta ? best.base : best.base - previous_));
  }
  if (width > max_narrow_width) {
    trusted_groups_ = 0;
    code |= static_cast<std::uint8_t>(width);
    return put_wide(group, count, width);
  }
  // A new coding may have been made for an odd group, such as a column's first.
  trusted_groups_ = code == group_recoded ? groups_on_trial : groups_between_surveys;
  Fields fields;
  if (width != 0) kernels_.to_fields(group, count, previous_, coding_, fields);
  if (count == group_size) low_width_ = best_low_width(fields, width, kernels_);
  put_narrow(code, fields, count, width);
}

// Most columns keep one coding for long, and a survey costs more than the packing. So the last
// coding is simply tried. It stands if the group fits it, unless every field then has its top bit
// set, which shows that the base is far too low.
inline bool ColumnWriter::put_as_before(const std::uint64_t* group, std::size_t count) {
  if (trusted_groups_ == 0) return false;
  --trusted_groups_;
  Fields fields;
  const FieldBits bits = kernels_.to_fields(group, count, previous_, coding_, fields);
  const std::uint64_t in_any = bits.in_any >> coding_.shift;
  const auto width = static_cast<unsigned>(std::bit_width(in_any));
  if (width > max_narrow_width || in_any << coding_.shift != bits.in_any) return false;
  if (width != 0 && bits.in_all >> (width - 1) != 0) return false;
  if (bounds_ == Bounds::needed) {
    // The ends of a group are its bounds if it rises in steps too small to wrap around.
    const auto last = static_cast<std::int64_t>(group[count - 1]);
    const bool small_steps = coding_.delta && (bits.in_any | coding_.base) <= UINT32_MAX;
    const bool rises = small_steps && last >= static_cast<std::int64_t>(previous_);
    range_.cover(rises ? Range{last, last} : kernels_.survey(group, count, previous_).values);
  }
  std::uint8_t& code = *out_++;
  code = 0;
  put_narrow(code, fields, count, width);
  return true;
}

void ColumnWriter::add(std::span<const std::uint64_t> values) {
  if (count_ == 0 && !values.empty()) {
    // A start that makes the first delta like the second spares it being an outlier.
    previous_ = values[0] - (values.size() > 2 ? values[1] - values[0] : 0);
    out_ = put_unchecked_number(out_, zigzag(previous_));
  }
  count_ += values.size();
  for (std::size_t done = 0; done < values.size(); done += group_size) {
    const std::uint64_t* group = values.data() + done;
    const std::size_t count = std::min(group_size, values.size() - done);
    if (!put_as_before(group, count)) put_surveyed(group, count);
    previous_ = group[count - 1];
  }
}

std::uint8_t* ColumnWriter::finish(std::uint8_t* start) {
  const auto size = static_cast<std::size_t>(out_ - payload_);
  std::uint8_t* place = put_column_header(start, ColumnKind::packed, count_, size);
  std::memmove(place, payload_, size);
  return place + size;
}

std::uint8_t* put_packed_column(std::uint8_t* out, std::span<const std::uint64_t> values,
                                const Kernels& kernels) {
  ColumnWriter column(out, kernels, ColumnWriter::Bounds::not_needed);
  column.add(values);
  return column.finish(out);
}

}  // namespace telltale::format

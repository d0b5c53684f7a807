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
  const Range& range = delta ? survey.deltas : survey.values;
  const auto shift = static_cast<unsigned>(std::countr_zero(survey.delta_bits)) % 64;
  return {static_cast<std::uint64_t>(range.min), shift, width_for(extent_of(range) >> shift),
          delta};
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

}  // namespace

std::uint8_t* put_column_header(std::uint8_t* out, ColumnKind kind, std::size_t count,
                                std::size_t payload_size) {
  out = put_unchecked_number(out, count << column_kind_bits | static_cast<unsigned>(kind));
  return put_unchecked_number(out, payload_size);
}

inline void ColumnWriter::put_group_header(const Survey& survey, std::size_t count) {
  constexpr std::size_t usual_recoding_bits = 16;
  constexpr unsigned groups_between_surveys = 12;
  const Coding best = best_coding(survey);
  const unsigned kept_width = width_under(coding_, survey);
  if (kept_width * count <= best.width * count + usual_recoding_bits) {
    trusted_groups_ = kept_width == coding_.width ? groups_between_surveys : 0;
    coding_.width = kept_width;
    *out_++ = static_cast<std::uint8_t>(kept_width);
    return;
  }
  trusted_groups_ = 0;
  coding_ = best;
  out_[0] = static_cast<std::uint8_t>(best.width | group_recoded);
  out_[1] = static_cast<std::uint8_t>(best.shift | (best.delta ? mode_delta : 0U));
  out_ = put_unchecked_number(out_ + 2, zigzag(best.delta ? best.base : best.base - previous_));
}

inline void ColumnWriter::put_surveyed(const std::uint64_t* group, std::size_t count) {
  const Survey survey = kernels_.survey(group, count, previous_);
  range_.cover(survey.values);
  put_group_header(survey, count);
  if (coding_.width != 0) kernels_.pack(group, count, previous_, coding_, out_);
}

// Most columns keep one coding for long, and a survey costs more than the packing. So a coding that
// has proved itself is simply tried, and stands if the group needs just its width.
inline bool ColumnWriter::put_as_before(const std::uint64_t* group, std::size_t count) {
  if (trusted_groups_ == 0) return false;
  --trusted_groups_;
  const std::uint64_t bits = kernels_.pack(group, count, previous_, coding_, out_ + 1);
  if ((bits & low_bits(coding_.shift)) != 0 || width_for(bits >> coding_.shift) != coding_.width) {
    return false;
  }
  if (bounds_ == Bounds::needed) {
    // The ends of a group are its bounds if it rises in steps too small to wrap around.
    const auto last = static_cast<std::int64_t>(group[count - 1]);
    const bool small_steps = coding_.delta && (bits | coding_.base) <= UINT32_MAX;
    const bool rises = small_steps && last >= static_cast<std::int64_t>(previous_);
    range_.cover(rises ? Range{last, last} : kernels_.survey(group, count, previous_).values);
  }
  *out_++ = static_cast<std::uint8_t>(coding_.width);
  return true;
}

void ColumnWriter::add(std::span<const std::uint64_t> values) {
  if (count_ == 0 && !values.empty()) {
    previous_ = values[0];
    out_ = put_unchecked_number(out_, zigzag(previous_));
  }
  count_ += values.size();
  for (std::size_t done = 0; done < values.size(); done += group_size) {
    const std::uint64_t* group = values.data() + done;
    const std::size_t count = std::min(group_size, values.size() - done);
    if (!put_as_before(group, count)) put_surveyed(group, count);
    out_ += packed_size(count, coding_.width);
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

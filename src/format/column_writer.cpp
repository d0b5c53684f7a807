#include "format/column_writer.hpp"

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
  const Coding best = best_coding(survey);
  const unsigned kept_width = width_under(coding_, survey);
  if (kept_width * count <= best.width * count + usual_recoding_bits) {
    coding_.width = kept_width;
    *out_++ = static_cast<std::uint8_t>(kept_width);
    return;
  }
  coding_ = best;
  out_[0] = static_cast<std::uint8_t>(best.width | group_recoded);
  out_[1] = static_cast<std::uint8_t>(best.shift | (best.delta ? mode_delta : 0U));
  out_ = put_unchecked_number(out_ + 2, zigzag(best.delta ? best.base : best.base - previous_));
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
    const Survey survey = kernels_.survey(group, count, previous_);
    range_ = {std::min(range_.min, survey.values.min), std::max(range_.max, survey.values.max)};
    put_group_header(survey, count);
    if (coding_.width != 0) kernels_.pack(group, count, previous_, coding_, out_);
    out_ += packed_size(count, coding_.width);
    previous_ = group[count - 1];
  }
}

std::uint8_t* ColumnWriter::finish() {
  const std::uint8_t* payload = start_ + max_column_header_size;
  const auto size = static_cast<std::size_t>(out_ - payload);
  std::uint8_t* place = put_column_header(start_, ColumnKind::packed, count_, size);
  std::memmove(place, payload, size);
  return place + size;
}

std::uint8_t* put_packed_column(std::uint8_t* out, std::span<const std::uint64_t> values,
                                const Kernels& kernels) {
  ColumnWriter column(out, kernels);
  column.add(values);
  return column.finish();
}

}  // namespace telltale::format

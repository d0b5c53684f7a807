// Emitting with values whose types are known only at run time: each is checked against its field.

#include <cerrno>

#include "guest/recorder/emit/emission.hpp"
#include "guest/recorder/first_recorder.hpp"

namespace telltale::recorder {
namespace {

bool is_signed_field(int type) {
  return (type >= TELLTALE_I8 && type <= TELLTALE_I64) || type == TELLTALE_ENUM;
}
bool is_real_field(int type) { return type == TELLTALE_F32 || type == TELLTALE_F64; }
bool is_integer_field(int type) {
  return type >= TELLTALE_U8 && type <= TELLTALE_STACK && !is_real_field(type);
}

bool holds_integer(std::uint8_t field, const telltale_value& value) {
  const bool negative = is_signed_field(value.type) && static_cast<std::int64_t>(value.integer) < 0;
  const std::size_t bits = field == TELLTALE_BOOL ? 1 : 8 * format::field_size(field);
  if (!is_signed_field(field)) return !negative && (bits == 64 || value.integer >> bits == 0);
  return (negative ? ~value.integer : value.integer) >> (bits - 1) == 0;
}

std::optional<double> real_of(const telltale_value& value) {
  if (is_real_field(value.type)) return value.real;
  if (!is_integer_field(value.type)) return std::nullopt;
  return is_signed_field(value.type) ? static_cast<double>(static_cast<std::int64_t>(value.integer))
                                     : static_cast<double>(value.integer);
}

bool holds_data(std::uint8_t field, const telltale_value& value) {
  if (value.data == nullptr && value.size != 0) return false;
  if (field > TELLTALE_ARRAY) {
    return value.type == field && value.size % format::field_size(field - TELLTALE_ARRAY) == 0;
  }
  return value.type == TELLTALE_STRING || value.type == field;
}

/// The bits that stand for the value among a row's fields.
std::optional<std::uint64_t> stored_bits(std::uint8_t field, const telltale_value& value) {
  if (format::is_variable(field)) {
    return holds_data(field, value) ? std::optional(value.size) : std::nullopt;
  }
  if (is_real_field(field)) {
    const auto real = real_of(value);
    if (!real) return std::nullopt;
    if (field == TELLTALE_F64) return std::bit_cast<std::uint64_t>(*real);
    return std::bit_cast<std::uint32_t>(static_cast<float>(*real));
  }
  if (field == TELLTALE_SYMBOL && holds_data(TELLTALE_STRING, value)) {
    return telltale_symbol_sized(static_cast<const char*>(value.data), value.size);
  }
  const bool fits = is_integer_field(value.type) && holds_integer(field, value);
  return fits ? std::optional(value.integer) : std::nullopt;
}

class CheckedValues {
 public:
  bool pack(std::uint32_t id, const telltale_value* values, std::size_t count) {
    const format::Layout& layout = type_table().info(id).layout;
    if (count != layout.field_count || (count != 0 && values == nullptr)) return false;
    unsigned char* out = fields_.data();
    for (std::size_t i = 0, part = 0; i < count; ++i) {
      const std::uint8_t field = layout.field_types[i];
      const auto bits = stored_bits(field, values[i]);
      if (!bits) return false;
      out = telltale_put(out, &*bits, format::field_size(field));
      if (format::is_variable(field)) parts_[part++] = {values[i].data, values[i].size};
    }
    return true;
  }

  [[nodiscard]] const void* fields() const { return fields_.data(); }
  [[nodiscard]] const telltale_part* parts() const { return parts_.data(); }

 private:
  std::array<unsigned char, std::size_t{8} * TELLTALE_MAX_FIELDS> fields_;
  std::array<telltale_part, TELLTALE_MAX_FIELDS> parts_;
};

/// Calls `emit` with the packed values if the type is on, its shape suits and they match it.
template <class Suits, class Emit>
int emit_checked(telltale_type* type, const telltale_value* values, std::size_t count, Suits suits,
                 Emit emit) {
  if (type == nullptr) return EINVAL;
  const Admission admission = admit(*type);
  if (!admission) return 0;
  CheckedValues checked;
  if ((admission.gate & gate_refused) != 0 ||
      !suits(type_table().info(admission.id()).layout.is_span()) ||
      !checked.pack(admission.id(), values, count)) {
    Emission(*admission.recording, telltale_stack_pointer()).count_lost();
    return EINVAL;
  }
  emit(checked);
  return 0;
}

}  // namespace
}  // namespace telltale::recorder

using telltale::recorder::CheckedValues;
using telltale::recorder::emit_checked;

int telltale_emit(telltale_type* type, const telltale_value* values, size_t count) {
  TELLTALE_DEFER(emit, type, values, count);
  return emit_checked(
      type, values, count, [](bool is_span) { return !is_span; },
      [&](const CheckedValues& checked) {
        telltale_packed_emit(type, checked.fields(), checked.parts());
      });
}

int telltale_emit_at(telltale_type* type, int64_t time, int64_t duration,
                     const telltale_value* values, size_t count) {
  TELLTALE_DEFER(emit_at, type, time, duration, values, count);
  return emit_checked(
      type, values, count, [&](bool is_span) { return is_span || duration == 0; },
      [&](const CheckedValues& checked) {
        telltale_packed_emit_at(type, time, duration, checked.fields(), checked.parts());
      });
}

int telltale_begin(telltale_span* span, telltale_type* type, const telltale_value* values,
                   size_t count) {
  TELLTALE_DEFER(begin, span, type, values, count);
  if (span == nullptr) return EINVAL;
  span->tag = 0;
  return emit_checked(
      type, values, count, [](bool is_span) { return is_span; },
      [&](const CheckedValues& checked) {
        telltale_packed_begin(span, type, checked.fields(), checked.parts());
      });
}

int telltale_end(telltale_span* span, const telltale_value* values, size_t count) {
  TELLTALE_DEFER(end, span, values, count);
  if (span == nullptr) return EINVAL;
  if (span->tag == 0) return 0;
  CheckedValues checked;
  if (!checked.pack(telltale::recorder::type_id_of(span->tag), values, count)) {
    telltale::recorder::abandon_span(*span);
    return EINVAL;
  }
  telltale_packed_end(span, checked.fields(), checked.parts());
  return 0;
}

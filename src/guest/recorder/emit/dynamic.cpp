// Emitting with values whose types are known only at run time: each is checked against its field.

#include <cerrno>

#include "guest/recorder/emit/emission.hpp"
#include "guest/recorder/first_recorder.hpp"

namespace telltale::recorder {
namespace {

constexpr bool is_signed_field(int type) {
  return (type >= TELLTALE_I8 && type <= TELLTALE_I64) || type == TELLTALE_ENUM;
}
constexpr bool is_real_field(int type) { return type == TELLTALE_F32 || type == TELLTALE_F64; }
constexpr bool is_integer_field(int type) {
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

/// For each type of field, the integers below which it holds any, whatever their own type.
constexpr auto plain_integer_limits = [] {
  std::array<std::uint64_t, 256> limits{};
  for (std::uint8_t field = TELLTALE_U8; field <= TELLTALE_STACK; ++field) {
    const std::size_t bits = field == TELLTALE_BOOL ? 1 : 8 * format::field_size(field);
    const std::size_t value_bits = is_signed_field(field) || bits == 64 ? bits - 1 : bits;
    limits[field] = is_integer_field(field) ? std::uint64_t{1} << value_bits : 0;
  }
  return limits;
}();

/// Values on their way straight into a row, by the steps of the inline emit. Whenever a step
/// declines, nothing has changed, and the general path goes on and gives the verdict.
class DirectValues {
 public:
  /// Each field is stored as 8 bytes, which may reach this far past the row.
  static constexpr std::size_t overreach = 7;

  [[gnu::always_inline]] DirectValues(std::uint32_t tag, bool is_span, const telltale_value* values,
                                      std::size_t count)
      : layout_(type_table().info(type_id_of(tag)).layout),
        values_(values),
        size_(layout_.fields_size) {
    suits_ = layout_.is_span() == is_span && count == layout_.field_count &&
             (count == 0 || values != nullptr);
    for (std::size_t i = 0; suits_ && layout_.variable_count != 0 && i < count; ++i) {
      if (format::is_variable(layout_.field_types[i])) {
        size_ += std::min(values[i].size, format::max_row_size);
      }
    }
  }

  [[nodiscard]] bool suits() const { return suits_; }
  [[nodiscard]] bool is_timed() const { return layout_.shape != TELLTALE_SHAPE_UNTIMED; }
  [[nodiscard]] std::size_t size() const { return size_; }

  [[nodiscard, gnu::always_inline]] bool all_fit() const {
    for (std::size_t i = 0; i < layout_.field_count; ++i) {
      if (!is_plain(i) && !fits_otherwise(layout_.field_types[i], values_[i])) return false;
    }
    return true;
  }

  /// For values that all fit.
  [[gnu::always_inline]] void fill(unsigned char* out) const {
    const std::size_t count = layout_.field_count;
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint8_t field = layout_.field_types[i];
      format::store(out, plain_integer_limits[field] != 0
                             ? values_[i].integer
                             : stored_bits(field, values_[i]).value_or(0));
      out += field_sizes[field];
    }
    for (std::size_t i = 0; layout_.variable_count != 0 && i < count; ++i) {
      if (format::is_variable(layout_.field_types[i])) {
        out = telltale_put(out, values_[i].data, values_[i].size);
      }
    }
  }

 private:
  static constexpr auto field_sizes = [] {
    std::array<std::uint8_t, 256> sizes{};
    for (std::size_t field = 0; field < sizes.size(); ++field) {
      sizes[field] =
          static_cast<std::uint8_t>(format::field_size(static_cast<std::uint8_t>(field)));
    }
    return sizes;
  }();

  [[nodiscard, gnu::always_inline]] bool is_plain(std::size_t i) const {
    const std::uint8_t field = layout_.field_types[i];
    return values_[i].type == field && values_[i].integer < plain_integer_limits[field];
  }
  /// Not a string for a symbol, which the general path interns.
  [[gnu::noinline]] static bool fits_otherwise(std::uint8_t field, const telltale_value& value) {
    return (field != TELLTALE_SYMBOL || is_integer_field(value.type)) && stored_bits(field, value);
  }

  const format::Layout& layout_;
  const telltale_value* values_;
  std::size_t size_;
  bool suits_;
};

/// 0 unless the type is registered and on.
[[gnu::always_inline]] inline std::uint32_t open_gate_of(const telltale_type* type) {
  if (type == nullptr || __atomic_load_n(&type->gate, __ATOMIC_RELAXED) == nullptr) return 0;
  const std::uint32_t gate = telltale_load_gate(&type->gate);
  return (gate & TELLTALE_GATE_ON) != 0 && type_id_of(gate) != 0 ? gate : 0;
}

/// How a field takes a number of its own type: `bits + bias` has no `forbidden` bit.
struct NumberRule {
  std::int64_t value_type = INT64_MIN;  ///< No value has this one.
  std::uint64_t bias = 0;
  std::uint64_t forbidden = 0;
  std::uint32_t place = offsetof(telltale_value, integer);
  std::uint32_t size = 0;
};

constexpr auto number_rules = [] {
  std::array<NumberRule, TELLTALE_STACK + 1> rules{};
  for (std::uint8_t field = TELLTALE_U8; field <= TELLTALE_STACK; ++field) {
    const auto size = static_cast<std::uint32_t>(format::field_size(field));
    const unsigned bits = field == TELLTALE_BOOL ? 1 : 8 * size;
    if (field == TELLTALE_F64) rules[field] = {field, 0, 0, offsetof(telltale_value, real), size};
    if (!is_integer_field(field)) continue;
    rules[field].value_type = field;
    rules[field].bias = is_signed_field(field) ? std::uint64_t{1} << (bits - 1) : 0;
    rules[field].forbidden = bits == 64 ? 0 : ~std::uint64_t{0} << bits;
    rules[field].size = size;
  }
  return rules;
}();

[[gnu::always_inline]] inline bool store_numbers(unsigned char* out, const std::uint8_t* field,
                                                 std::span<const telltale_value> values) {
  for (const telltale_value& value : values) {
    const NumberRule& rule = number_rules[*field++];
    const auto bits =
        format::load<std::uint64_t>(reinterpret_cast<const char*>(&value) + rule.place);
    if (value.type != rule.value_type || ((bits + rule.bias) & rule.forbidden) != 0) [[unlikely]]
      return false;
    format::store(out, bits);
    out += rule.size;
  }
  return true;
}

/// The commonest call: an instant whose values are all numbers of just its fields' types. It checks
/// them as it stores them, and calls nothing. If it declines, nothing has changed.
[[gnu::always_inline]] inline bool emit_numbers(const telltale_type* type,
                                                const telltale_value* values, std::size_t count) {
  if (type == nullptr || values == nullptr ||
      __atomic_load_n(&type->gate, __ATOMIC_RELAXED) == nullptr) {
    return false;
  }
  const std::uint32_t gate = telltale_load_gate(&type->gate);
  const std::uint32_t id = gate - TELLTALE_GATE_ON;
  if (id == 0 || id >= std::tuple_size_v<decltype(TypeTable::first_types)>) return false;
  const format::Layout& layout = type_table().first_types[id].layout;
  const bool is_timed =
      layout.shape == TELLTALE_SHAPE_INSTANT || layout.shape == TELLTALE_SHAPE_COUNTER;
  telltale_row row{};
  if (!is_timed || count != layout.field_count || layout.variable_count != 0 ||
      telltale_row_open(&row, gate, layout.fields_size, 1) == 0) {
    return false;
  }
  if (telltale_has_room(row.cursor, row.next_position, DirectValues::overreach) == 0 ||
      !store_numbers(row.fields, layout.field_types.data(), {values, count})) {
    telltale_cursor_release(row.cursor);
    return false;
  }
  telltale_row_commit(&row);
  return true;
}

[[gnu::always_inline]] inline bool emit_directly(const telltale_type* type,
                                                 const telltale_value* values, std::size_t count) {
  const std::uint32_t gate = open_gate_of(type);
  if (gate == 0) return false;
  const DirectValues direct(gate, false, values, count);
  telltale_row row{};
  if (!direct.suits() || !direct.all_fit() ||
      telltale_row_open(&row, gate, direct.size(), direct.is_timed() ? 1 : 0) == 0) {
    return false;
  }
  if (telltale_has_room(row.cursor, row.next_position, DirectValues::overreach) == 0) {
    telltale_cursor_release(row.cursor);
    return false;
  }
  direct.fill(row.fields);
  telltale_row_commit(&row);
  return true;
}

[[gnu::always_inline]] inline bool begin_directly(telltale_span& span, const telltale_type* type,
                                                  const telltale_value* values, std::size_t count) {
  const std::uint32_t gate = open_gate_of(type);
  if (gate == 0) return false;
  const DirectValues direct(gate, true, values, count);
  telltale_row row{};
  if (!direct.suits() || !direct.all_fit() ||
      TELLTALE_SPAN_HEAD_SIZE + direct.size() + DirectValues::overreach > TELLTALE_PLACE_ROW_SIZE ||
      telltale_span_open(&row, &span, gate, direct.size()) == 0) {
    return false;
  }
  direct.fill(row.fields);
  telltale_span_publish(&row, &span);
  return true;
}

[[gnu::always_inline]] inline bool end_directly(telltale_span& span, const telltale_value* values,
                                                std::size_t count) {
  const DirectValues direct(span.tag, true, values, count);
  const std::uint32_t* const gate = type_table().gates[type_id_of(span.tag)].address();
  const std::uint64_t token = span.token;
  telltale_row row{};
  if (!direct.suits() || !direct.all_fit()) return false;
  if (telltale_span_close(&row, &span, &gate, direct.size()) == 0) return span.tag == 0;
  if (telltale_has_room(row.cursor, row.next_position, DirectValues::overreach) == 0) {
    static_cast<ring::SpanPlace*>(span.place)->state.set(token);
    telltale_cursor_release(row.cursor);
    return false;
  }
  direct.fill(row.fields);
  telltale_span_commit(&row, &span);
  return true;
}

/// Calls `emit` with the packed values if the type is on, its shape suits and they match it.
template <class Suits, class Emit>
[[gnu::noinline]] int emit_checked(telltale_type* type, const telltale_value* values,
                                   std::size_t count, Suits suits, Emit emit) {
  if (type == nullptr) return EINVAL;
  const Admission admission = admit(*type);
  if (!admission) return 0;
  CheckedValues checked;
  if ((admission.gate & gate_refused) != 0 ||
      !suits(type_table().info(admission.id()).layout.is_span()) ||
      !checked.pack(admission.id(), values, count)) {
    // Not the admission's, which a new symbol may have made the thread let go of.
    if (Recording* const recording = current_recording()) {
      Emission(*recording, telltale_stack_pointer()).count_lost();
    }
    return EINVAL;
  }
  emit(checked);
  return 0;
}

[[gnu::noinline]] int emit_otherwise(telltale_type* type, const telltale_value* values,
                                     std::size_t count) {
  if (emit_directly(type, values, count)) return 0;
  return emit_checked(
      type, values, count, [](bool is_span) { return !is_span; },
      [&](const CheckedValues& checked) {
        telltale_packed_emit(type, checked.fields(), checked.parts());
      });
}

}  // namespace
}  // namespace telltale::recorder

namespace recorder = telltale::recorder;
using telltale::recorder::CheckedValues;
using telltale::recorder::emit_checked;

int telltale_emit(telltale_type* type, const telltale_value* values, size_t count) {
  TELLTALE_DEFER(emit, type, values, count);
  if (recorder::emit_numbers(type, values, count)) return 0;
  return recorder::emit_otherwise(type, values, count);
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
  if (recorder::begin_directly(*span, type, values, count)) return 0;
  return emit_checked(
      type, values, count, [](bool is_span) { return is_span; },
      [&](const CheckedValues& checked) {
        telltale_packed_begin(span, type, checked.fields(), checked.parts());
      });
}

int telltale_end(telltale_span* span, const telltale_value* values, size_t count) {
  TELLTALE_DEFER(end, span, values, count);
  if (span == nullptr) return EINVAL;
  if (span->tag == 0 || recorder::end_directly(*span, values, count)) return 0;
  CheckedValues checked;
  if (!checked.pack(telltale::recorder::type_id_of(span->tag), values, count)) {
    telltale::recorder::abandon_span(*span);
    return EINVAL;
  }
  telltale_packed_end(span, checked.fields(), checked.parts());
  return 0;
}

#include "domains/standard.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

// Including a domain enlists its types.
#include "domains/gc.hpp"
#include "domains/heap.hpp"
#include "domains/os.hpp"
#include "domains/par.hpp"
#include "telltale/definition.hpp"

namespace telltale::domains {
namespace {

using trace::FieldType;

/// Holds every value of every numeric field type.
using Number = long double;
static_assert(std::numeric_limits<Number>::digits >= 64);

std::vector<const telltale_type*>& standard_types() {
  static std::vector<const telltale_type*> types;
  return types;
}

bool is_real(FieldType type) { return type == FieldType::f32 || type == FieldType::f64; }
bool is_name(FieldType type) { return type == FieldType::symbol || type == FieldType::stack; }
bool is_number(const trace::Field& field) {
  return !field.array && field.type <= FieldType::enumeration;
}

struct NumberRange {
  Number least;
  Number greatest;

  template <class T>
  static NumberRange of() {
    return {static_cast<Number>(std::numeric_limits<T>::lowest()),
            static_cast<Number>(std::numeric_limits<T>::max())};
  }
};

NumberRange range_of(FieldType type) {
  // In the order of FieldType, from u8 to enumeration.
  static const std::array ranges{NumberRange::of<std::uint8_t>(),  NumberRange::of<std::uint16_t>(),
                                 NumberRange::of<std::uint32_t>(), NumberRange::of<std::uint64_t>(),
                                 NumberRange::of<std::int8_t>(),   NumberRange::of<std::int16_t>(),
                                 NumberRange::of<std::int32_t>(),  NumberRange::of<std::int64_t>(),
                                 NumberRange::of<float>(),         NumberRange::of<double>(),
                                 NumberRange::of<bool>(),          NumberRange::of<std::uint64_t>(),
                                 NumberRange::of<std::int64_t>()};
  return ranges.at(static_cast<std::size_t>(type) - TELLTALE_U8);
}

Number number_of(std::uint64_t bits, FieldType type) {
  if (is_real(type)) return std::bit_cast<double>(bits);
  if (range_of(type).least < 0) return static_cast<Number>(static_cast<std::int64_t>(bits));
  return static_cast<Number>(bits);
}

Source::How how_to_read(const trace::Field& from, const trace::Field& to) {
  if (from.type == to.type && from.array == to.array) return Source::How::copied;
  if (!is_number(from) || !is_number(to)) return Source::How::absent;
  const bool fits = is_real(from.type) == is_real(to.type) &&
                    range_of(from.type).least >= range_of(to.type).least &&
                    range_of(from.type).greatest <= range_of(to.type).greatest;
  return fits ? Source::How::copied : Source::How::converted;
}

std::uint64_t count_inexact(const trace::Reader& reader, trace::TypeId type, const Source& source) {
  std::uint64_t count = 0;
  trace::BatchCursor cursor = reader.batches({.types = std::vector{type},
                                              .fields = std::uint64_t{1} << source.column,
                                              .times = false,
                                              .sequences = false});
  while (const trace::Batch* batch = cursor.next()) {
    count += std::ranges::count_if(batch->columns[source.column].values, [&](std::uint64_t value) {
      return number_of(source.nearest(value), source.to) != number_of(value, source.from);
    });
  }
  return count;
}

/// Empty if nothing is wrong with the field.
std::string field_misfit(const trace::Reader& reader, trace::TypeId id, const trace::Field& wanted,
                         const Source& source) {
  const trace::EventType& type = reader.types()[id];
  if (!type.find_field(wanted.name)) {
    return is_name(wanted.type) ? "" : "is missing, and reads as 0";
  }
  if (source.how == Source::How::absent) return "is not of the standard's type, and is left out";
  const std::string& unit = type.fields[source.column].unit;
  if (!unit.empty() && !wanted.unit.empty() && unit != wanted.unit) {
    return fmt::format("is in {}, but is read as {}", unit, wanted.unit);
  }
  const std::uint64_t inexact =
      source.how == Source::How::converted ? count_inexact(reader, id, source) : 0;
  if (inexact == 0) return "";
  return fmt::format(
      "does not fit the standard's type in {} of {} events; the nearest value is used", inexact,
      reader.totals().events_by_type[id]);
}

}  // namespace

const std::vector<const telltale_type*>& standard_definitions() { return standard_types(); }

std::size_t enlist(const telltale_type& definition) {
  standard_types().push_back(&definition);
  return standard_types().size() - 1;
}

std::uint64_t Source::nearest(std::uint64_t value) const {
  const Number number = number_of(value, from);
  if (to == FieldType::boolean) return number != 0 ? 1 : 0;
  const auto [least, greatest] = range_of(to);
  const Number within = std::isnan(number) ? 0 : std::clamp(number, least, greatest);
  if (to == FieldType::f32) return std::bit_cast<std::uint64_t, double>(static_cast<float>(within));
  if (to == FieldType::f64) return std::bit_cast<std::uint64_t>(static_cast<double>(within));
  const Number whole = std::round(within);
  return whole < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(whole))
                   : static_cast<std::uint64_t>(whole);
}

std::optional<std::vector<Source>> bind(const telltale_type& standard,
                                        const trace::EventType& type) {
  if (type.name != standard.name) return std::nullopt;
  const trace::EventType wanted = trace::event_type(standard);
  if ((type.shape == trace::Shape::span) != (wanted.shape == trace::Shape::span)) {
    return std::nullopt;
  }
  std::vector<Source> sources;
  for (const trace::Field& field : wanted.fields) {
    Source& source = sources.emplace_back();
    if (const auto column = type.find_field(field.name)) {
      const trace::Field& given = type.fields[*column];
      source = {how_to_read(given, field), static_cast<std::uint8_t>(*column), given.type,
                field.type};
    }
  }
  return sources;
}

std::vector<std::string> warnings(const trace::Reader& reader) {
  std::vector<std::string> lines;
  for (const telltale_type* standard : standard_types()) {
    for (const trace::TypeId id : reader.find_types(standard->name)) {
      if (reader.totals().events_by_type[id] == 0) continue;
      const auto sources = bind(*standard, reader.types()[id]);
      if (!sources) {
        lines.push_back(fmt::format("{} must {}be a span, so analyses leave its events out",
                                    standard->name,
                                    standard->shape == TELLTALE_SHAPE_SPAN ? "" : "not "));
        continue;
      }
      const std::vector<trace::Field> fields = trace::event_type(*standard).fields;
      for (std::size_t i = 0; i < fields.size(); ++i) {
        const std::string misfit = field_misfit(reader, id, fields[i], (*sources)[i]);
        if (misfit.empty()) continue;
        lines.push_back(fmt::format("{}: the field {} {}", standard->name, fields[i].name, misfit));
      }
    }
  }
  std::ranges::sort(lines);
  lines.erase(std::unique(lines.begin(), lines.end()), lines.end());
  return lines;
}

}  // namespace telltale::domains

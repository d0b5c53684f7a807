#include "formats/mps/converter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace telltale::import::mps {
namespace {

using trace::FieldType;

FieldType field_type(Sort sort) {
  switch (sort) {
    case Sort::pointer:
    case Sort::address:
      return FieldType::address;
    case Sort::number:
      return FieldType::u32;
    case Sort::real:
      return FieldType::f64;
    case Sort::boolean:
      return FieldType::boolean;
    case Sort::string:
      return FieldType::string;
    case Sort::word:
      break;
  }
  return FieldType::u64;
}

trace::EventType type_of(const Definition& definition) {
  trace::EventType type{.name = fmt::format("mps.{}", definition.name),
                        .fields = {{"ticks", FieldType::u64}},
                        .kind = std::string(definition.kind)};
  for (const Parameter& parameter : definition.parameters) {
    type.fields.push_back({std::string(parameter.name), field_type(parameter.sort)});
  }
  if (definition.name == "MeterValues") {
    type.fields.push_back({"mean", FieldType::f64});
    type.fields.push_back({"deviation", FieldType::f64});
  }
  return type;
}

/// The bytes that the timestamp and the parameters take, or 0 if they need any unpacking.
std::size_t packed_size_of(const Definition& definition) {
  std::size_t end = header_size;
  for (const Parameter& parameter : definition.parameters) {
    if (parameter.offset != end) return 0;
    if (parameter.sort == Sort::boolean || parameter.sort == Sort::string) return 0;
    end += parameter.sort == Sort::number ? 4 : 8;
  }
  return definition.name != "MeterValues" ? end - ticks_offset : 0;
}

void add_mean_and_deviation(const Record& meter, std::vector<trace::Value>& values) {
  const auto count = static_cast<double>(meter["count"]);
  const double mean = count > 0 ? std::bit_cast<double>(meter["total"]) / count : 0;
  const double variance = std::bit_cast<double>(meter["meanSquared"]) - mean * mean;
  values.emplace_back(mean);
  values.emplace_back(variance > 0 ? std::sqrt(variance) : 0.0);
}

}  // namespace

Converter::Converter(trace::Writer& writer, trace::Writer::Process process, const Table& table,
                     std::uint64_t first_ticks, double ticks_per_second)
    : output_{writer, writer.add_stream(process, "mps")},
      derivation_(output_, process, table),
      first_ticks_(first_ticks),
      nanoseconds_per_tick_(1e9 / ticks_per_second),
      meter_values_(&table.find("MeterValues")) {
  for (std::size_t code = 0; code < Table::code_limit; ++code) {
    if (!table[code].known()) continue;
    handling_[code] = {writer.define(type_of(table[code])), packed_size_of(table[code])};
  }
}

void Converter::take(const Record& record) {
  const auto ticks = static_cast<double>(static_cast<std::int64_t>(record.ticks() - first_ticks_));
  constexpr double bound = 0x1p61;
  time_ = static_cast<trace::Time>(std::clamp(ticks * nanoseconds_per_tick_ + 0.5, -bound, bound));
  derivation_.advance(time_);
  if (!record.definition->known()) return emit_unknown(record);

  const Handling& handling = handling_[record.definition->code];
  if (handling.packed_size != 0) {
    output_.writer.emit_packed(output_.stream, handling.type, time_,
                               {record.bytes + ticks_offset, handling.packed_size});
  } else {
    emit_field_by_field(record, handling.type);
  }
  derivation_.take(record);
}

void Converter::emit_field_by_field(const Record& record, trace::Writer::Type type) {
  values_.assign({record.ticks()});
  for (const Parameter& parameter : record.definition->parameters) {
    if (parameter.sort == Sort::string) {
      values_.emplace_back(record.text(parameter));
    } else if (parameter.sort == Sort::real) {
      values_.emplace_back(std::bit_cast<double>(record.bits(parameter)));
    } else {
      values_.emplace_back(record.bits(parameter));
    }
  }
  if (record.definition == meter_values_) add_mean_and_deviation(record, values_);
  output_.writer.emit(output_.stream, type, time_, values_);
}

void Converter::emit_unknown(const Record& record) {
  if (unknown_records_++ == 0) {
    handling_[0].type =
        output_.writer.define({.name = "mps.Unknown",
                               .fields = {{"ticks", FieldType::u64},
                                          {"code", FieldType::u16},
                                          {"data", FieldType::bytes}},
                               .description = "A record whose code is not in its version's table"});
  }
  const std::string_view data(record.bytes + header_size, record.size() - header_size);
  output_.instant(handling_[0].type, time_, {record.ticks(), record.code(), data});
}

}  // namespace telltale::import::mps

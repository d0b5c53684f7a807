#include "formats/jfr/table.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace telltale::import::jfr {
namespace {

constexpr std::size_t max_text = std::size_t{1} << 20;

trace::Time within_times(__int128_t time) {
  return static_cast<trace::Time>(std::clamp<__int128_t>(time, -max_time / 4, max_time / 4));
}

/// A program's own events may have any name, but must not pass for Telltale's.
std::string table_name(const std::string& name) {
  const std::string_view domain = std::string_view(name).substr(0, name.find('.'));
  static constexpr std::array<std::string_view, 7> taken{"",   "gc",  "heap",    "par",
                                                         "os", "jvm", "telltale"};
  return domain == name || std::ranges::find(taken, domain) != taken.end() ? "jfr." + name : name;
}

}  // namespace

trace::Time Clock::length(std::int64_t ticks) const {
  constexpr std::int64_t second = 1'000'000'000;
  return within_times(ticks_per_second == second ? ticks
                                                 : __int128_t{ticks} * second / ticks_per_second);
}

trace::Time Clock::time(std::int64_t ticks) const {
  return length(within_times(__int128_t{ticks} - start_ticks));
}

std::uint64_t Row::number(std::string_view field) const {
  const Table::Column* const column = table->find(field);
  return column == nullptr ? 0 : column->number;
}

std::string_view Row::text(std::string_view field) const {
  const Table::Column* const column = table->find(field);
  return column == nullptr ? std::string_view() : column->text;
}

Table::Table(const Class& source, trace::Writer& writer) {
  add_columns(source, "");
  trace::EventType type{.name = table_name(source.name), .description = source.label};
  for (Column& column : columns_) {
    is_span_ = is_span_ || column.use == Use::duration;
    // They are system properties, which often hold passwords.
    if (source.name == "jdk.JVMInformation" && column.name == "jvmArguments") {
      column.use = Use::withheld;
    }
    if (column.use <= Use::thread || column.use == Use::withheld) continue;
    if (type.fields.size() == TELLTALE_MAX_FIELDS) {
      cut_ = true;
      column.use = Use::withheld;
    } else {
      type.fields.push_back(field_of(column));
    }
  }
  if (is_span_) type.shape = trace::Shape::span;
  type_ = writer.define(type);
}

void Table::add_columns(const Class& source, const std::string& prefix) {
  for (const Member& member : source.members) {
    const std::string name(clipped(prefix + member.name));
    if (member.type->sort == Class::Sort::compound && !member.is_key && !member.is_array) {
      add_columns(*member.type, name + '_');
    } else {
      columns_.push_back(column_of(member, name));
    }
  }
}

Table::Column Table::column_of(const Member& member, const std::string& name) {
  const auto as = [&](Use use, std::int64_t scale = 1) {
    return Column{&member, use, name, scale};
  };
  const Class::Sort sort = member.type->sort;
  if (member.is_array) return as(Use::text);
  if (member.is_key) {
    if (name == "eventThread" || name == "sampledThread") return as(Use::thread);
    return as(member.type->name == "jdk.types.StackTrace" ? Use::stack : Use::symbol);
  }
  if (sort == Class::Sort::string) return as(Use::text);
  if (sort == Class::Sort::f32 || sort == Class::Sort::f64) return as(Use::real);
  if (name == "startTime") return as(Use::start);
  if (member.timestamp == "TICKS") return as(Use::moment);
  if (member.timespan == "TICKS") return as(name == "duration" ? Use::duration : Use::ticks);
  if (member.timespan.empty()) return as(Use::integer);
  return as(Use::timespan, member.timespan == "SECONDS"        ? 1'000'000'000
                           : member.timespan == "MILLISECONDS" ? 1'000'000
                           : member.timespan == "MICROSECONDS" ? 1000
                                                               : 1);
}

trace::Field Table::field_of(const Column& column) {
  using trace::FieldType;
  const Member& member = *column.member;
  const auto as = [&](FieldType type, const char* unit = "") {
    return trace::Field{column.name, type, unit};
  };
  switch (column.use) {
    case Use::real:
      return as(FieldType::f64);
    case Use::ticks:
    case Use::moment:
    case Use::timespan:
      return as(FieldType::i64, "ns");
    case Use::stack:
      return as(FieldType::stack);
    case Use::symbol:
      return as(FieldType::symbol);
    case Use::text:
      return as(FieldType::string);
    default:
      if (member.type->sort == Class::Sort::boolean) return as(FieldType::boolean);
      if (member.is_address) return as(FieldType::address);
      return as(member.is_unsigned ? FieldType::u64 : FieldType::i64,
                member.amount == "BYTES" ? "bytes" : "");
  }
}

trace::Value Table::read_value(Column& column, Bytes& in, Constants& constants,
                               const Clock& clock) {
  const Member& member = *column.member;
  switch (column.use) {
    case Use::text:
      column.own_text = constants.text(in, member);
      return column.text = std::string_view(column.own_text).substr(0, max_text);
    case Use::stack:
      return column.number = constants.stack(*member.type, number(in));
    case Use::symbol: {
      const std::uint64_t key = number(in);
      column.text = constants.text(*member.type, key);
      return constants.symbol(*member.type, key);
    }
    case Use::real: {
      const std::uint64_t bits = read_number(in, member);
      return member.type->sort == Class::Sort::f64
                 ? std::bit_cast<double>(bits)
                 : double{std::bit_cast<float>(static_cast<std::uint32_t>(bits))};
    }
    default:
      break;
  }
  auto value = static_cast<std::int64_t>(read_number(in, member));
  // The extremes stand for "unknown" and "for ever".
  if (value != INT64_MIN && value != INT64_MAX) {
    if (column.use == Use::ticks) value = clock.length(value);
    if (column.use == Use::moment) value = clock.time(value);
    if (column.use == Use::timespan) value = within_times(__int128_t{value} * column.scale);
  }
  return column.number = static_cast<std::uint64_t>(value);
}

Row Table::read(Bytes in, Constants& constants, const Clock& clock) {
  Row row{this};
  trace::Time duration = 0;
  values_.clear();
  for (Column& column : columns_) {
    if (column.use == Use::start) {
      row.start = clock.time(static_cast<std::int64_t>(read_number(in, *column.member)));
    } else if (column.use == Use::duration) {
      duration = clock.length(static_cast<std::int64_t>(read_number(in, *column.member)));
    } else if (column.use == Use::thread) {
      row.thread_type = column.member->type;
      row.thread = number(in);
    } else if (column.use == Use::withheld) {
      constants.text(in, *column.member);
    } else {
      values_.push_back(read_value(column, in, constants, clock));
    }
  }
  row.end = row.start + std::max<trace::Time>(duration, 0);
  return row;
}

void Table::emit(trace::Writer& writer, trace::Writer::Stream stream, const Row& row) const {
  if (is_span_) return writer.emit_span(stream, type_, row.start, row.end - row.start, values_);
  writer.emit(stream, type_, row.start, values_);
}

const Table::Column* Table::find(std::string_view field) const {
  const auto found = std::ranges::find(columns_, field, &Column::name);
  return found == columns_.end() ? nullptr : &*found;
}

}  // namespace telltale::import::jfr

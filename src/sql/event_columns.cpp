#include "sql/event_columns.hpp"

#include <algorithm>

#include "base/unique_names.hpp"
#include "base/utf8.hpp"

namespace telltale::sql {
namespace {

using trace::FieldType;

// Narrow integers all become BIGINT, so that a product or a difference in a query does not
// overflow.
SqlType sql_type_of(FieldType type) {
  switch (type) {
    case FieldType::u64:
    case FieldType::address:
      return SqlType::u64;
    case FieldType::f32:
      return SqlType::f32;
    case FieldType::f64:
      return SqlType::f64;
    case FieldType::boolean:
      return SqlType::boolean;
    case FieldType::enumeration:
    case FieldType::symbol:
    case FieldType::stack:
    case FieldType::string:
      return SqlType::text;
    case FieldType::bytes:
      return SqlType::blob;
    default:
      return SqlType::i64;
  }
}

std::optional<SqlType> common_type(const TableColumn& a, const TableColumn& b) {
  const auto both = [&](auto is) { return !a.list && !b.list && is(a.type) && is(b.type); };
  if (a.type == b.type && a.list == b.list) return a.type;
  if (both(
          [](SqlType t) { return t == SqlType::i64 || t == SqlType::u64 || t == SqlType::i128; })) {
    return SqlType::i128;
  }
  if (both([](SqlType t) { return t == SqlType::f32 || t == SqlType::f64; })) return SqlType::f64;
  return std::nullopt;
}

class JoinedFields {
 public:
  explicit JoinedFields(std::size_t versions) : versions_(versions) {}

  void add(std::size_t version, std::size_t index, const trace::Field& field) {
    const TableColumn wanted{field.name, sql_type_of(field.type),
                             field.array || field.type == FieldType::stack, field.unit};
    auto joined = std::ranges::find_if(fields_, [&](const Joined& other) {
      return other.values.column.name == field.name && !other.values.fields[version] &&
             common_type(other.values.column, wanted);
    });
    if (joined == fields_.end()) {
      const std::vector<std::optional<std::size_t>> none(versions_);
      joined = fields_.insert(
          joined, {{wanted, Origin::field, none}, {{"", SqlType::text}, Origin::label, none}});
    }
    joined->values.column.type = *common_type(joined->values.column, wanted);
    joined->values.fields[version] = index;
    if (field.type != FieldType::address) return;
    joined->labels.fields[version] = index;
    joined->has_labels = true;
  }

  // Fields claim their names before labels do.
  void append_to(std::vector<EventColumn>& columns) {
    std::vector<std::string> names;
    std::string repair;
    names.reserve(columns.size() + fields_.size());
    for (const EventColumn& each : columns) names.push_back(each.column.name);
    for (const Joined& each : fields_) {
      names.emplace_back(utf8::repaired(each.values.column.name, repair));
    }
    UniqueNames unique(names);
    auto name = names.begin() + static_cast<std::ptrdiff_t>(columns.size());
    for (Joined& each : fields_) {
      each.values.column.name = *name++;
      columns.push_back(each.values);
      if (!each.has_labels) continue;
      each.labels.column.name = unique.claim(each.values.column.name + "_label");
      columns.push_back(each.labels);
    }
  }

 private:
  struct Joined {
    EventColumn values;
    EventColumn labels;
    bool has_labels = false;
  };

  std::size_t versions_;
  std::vector<Joined> fields_;
};

EventColumn nanoseconds_column(const char* name, Origin origin) {
  return {{.name = name, .unit = "ns"}, origin};
}

std::vector<EventColumn> place_columns() {
  return {nanoseconds_column("_time", Origin::time),
          {{"_process"}, Origin::process},
          {{"_stream"}, Origin::stream},
          {{"_sequence"}, Origin::sequence}};
}

void add_span_columns(std::vector<EventColumn>& columns) {
  columns.push_back(nanoseconds_column("_duration", Origin::duration));
  columns.push_back({{"_open", SqlType::boolean}, Origin::open});
}

}  // namespace

std::vector<EventColumn> columns_of_all_events() {
  std::vector<EventColumn> columns = place_columns();
  add_span_columns(columns);
  columns.push_back({{"type", SqlType::text}, Origin::type});
  return columns;
}

std::vector<EventColumn> columns_of_type(const std::vector<const trace::EventType*>& versions) {
  std::vector<EventColumn> columns = place_columns();
  if (std::ranges::count(versions, trace::Shape::span, &trace::EventType::shape) != 0) {
    add_span_columns(columns);
  }
  JoinedFields joined(versions.size());
  for (std::size_t version = 0; version < versions.size(); ++version) {
    const std::vector<trace::Field>& fields = versions[version]->fields;
    for (std::size_t i = 0; i < fields.size(); ++i) joined.add(version, i, fields[i]);
  }
  joined.append_to(columns);
  return columns;
}

}  // namespace telltale::sql

#include "sql/table.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "report/report.hpp"

namespace telltale::sql {

std::string type_name(const TableColumn& column) {
  constexpr std::array names{"BIGINT", "UBIGINT", "HUGEINT", "FLOAT",
                             "DOUBLE", "BOOLEAN", "VARCHAR", "BLOB"};
  return std::string(names.at(static_cast<std::size_t>(column.type))) + (column.list ? "[]" : "");
}

std::vector<std::unique_ptr<Table>> make_tables(const Source& source) {
  std::vector<std::unique_ptr<Table>> tables;
  tables.push_back(make_events_table(source));
  const auto add = [&](const std::vector<report::TableDefinition>& definitions) {
    for (const auto& each : definitions) tables.push_back(make_spooled_table(source, each));
  };
  add(catalogue_tables());
  for (const report::Definition& definition : report::definitions()) add(definition.tables);
  std::ranges::sort(tables, {}, &Table::name);

  std::map<std::string_view, std::vector<trace::TypeId>> versions;
  const std::vector<trace::EventType>& types = source.reader.types();
  for (trace::TypeId id = 0; id < types.size(); ++id) versions[types[id].name].push_back(id);
  for (auto& [name, ids] : versions) tables.push_back(make_type_table(source, std::move(ids)));
  return tables;
}

}  // namespace telltale::sql

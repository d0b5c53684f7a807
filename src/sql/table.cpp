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
  tables.emplace_back(make_events_table(source))->subjects.emplace();
  for (const auto& table : catalogue_tables()) tables.push_back(make_spooled_table(source, table));
  for (const report::Definition& definition : report::definitions()) {
    for (const auto& table : definition.tables) {
      tables.emplace_back(make_spooled_table(source, table))->subjects = definition.subjects;
    }
  }
  std::ranges::sort(tables, {}, &Table::name);

  std::map<std::string_view, std::vector<trace::TypeId>> versions;
  const std::vector<trace::EventType>& types = source.reader.types();
  for (trace::TypeId id = 0; id < types.size(); ++id) versions[types[id].name].push_back(id);
  for (auto& [name, ids] : versions) {
    tables.emplace_back(make_type_table(source, std::move(ids)))
        ->subjects.emplace(1, std::string(name));
  }
  return tables;
}

}  // namespace telltale::sql

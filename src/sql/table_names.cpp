#include "sql/table_names.hpp"

#include <fmt/format.h>

#include <set>

#include "base/text.hpp"

namespace telltale::sql {
namespace {

// A view takes a fifth of a millisecond to define. Past this many, only those whose name occurs in
// the query are defined, so SHOW TABLES lists no others.
constexpr std::size_t most_eager_views = 500;

std::string quoted_name(std::string_view name) {
  std::string text = "\"";
  for (const char c : name) text.append(c == '"' ? 2 : 1, c);
  return text + '"';
}

std::string without_quotes(std::string_view text) {
  std::string bare = folded(text);
  std::erase(bare, '"');
  return bare;
}

bool is_reserved_schema(std::string_view domain) {
  static const std::set<std::string> reserved{"",     "main",       "system",
                                              "temp", "pg_catalog", "information_schema"};
  return reserved.contains(folded(domain));
}

}  // namespace

TableNames::TableNames(duckdb_database database, const Tables& tables) : tables_(tables) {
  std::map<std::string, int> spellings;
  for (const auto& table : tables) ++spellings[folded(table->name)];
  for (std::size_t index = 0; index < tables.size(); ++index) {
    const std::string& name = tables[index]->name;
    const std::size_t dot = name.find('.');
    if (spellings[folded(name)] > 1 || name.empty() || name.find('\0') != std::string::npos) {
      viewless_.push_back(index);
      continue;
    }
    undefined_.push_back({"main", name, index});
    if (dot == std::string::npos) continue;
    if (is_reserved_schema(name.substr(0, dot)) || dot + 1 == name.size()) {
      viewless_.push_back(index);
    } else {
      undefined_.push_back({name.substr(0, dot), name.substr(dot + 1), index});
    }
  }
  duck.add_replacement_scan(database, resolve, this, nullptr);
}

std::string TableNames::views_for(const std::string& statements) {
  statements_ = without_quotes(statements);
  const bool all = undefined_.size() <= most_eager_views;
  std::set<std::string> schemas{"main"};
  std::string sql;
  std::erase_if(undefined_, [&](const View& view) {
    if (!all && statements_.find(without_quotes(view.name)) == std::string::npos) return false;
    if (schemas.insert(view.schema).second) {
      sql += fmt::format("CREATE SCHEMA IF NOT EXISTS {};", quoted_name(view.schema));
    }
    sql += fmt::format("CREATE VIEW {}.{} AS FROM {}({});", quoted_name(view.schema),
                       quoted_name(view.name), table_function_name, view.table);
    return true;
  });
  return sql;
}

// Of vm.alloc DuckDB passes on only `alloc`, so the query's text must vouch for the domain.
std::vector<std::size_t> TableNames::candidates(const std::string& name) const {
  std::vector<std::size_t> exact;
  std::vector<std::size_t> loose;
  for (const std::size_t index : viewless_) {
    const std::string& full = tables_[index]->name;
    if (full == name) return {index};
    if (statements_.find(without_quotes(full)) == std::string::npos) continue;
    if (full.ends_with('.' + name)) exact.push_back(index);
    if (folded('.' + full).ends_with(folded('.' + name))) loose.push_back(index);
  }
  return exact.empty() ? loose : exact;
}

void TableNames::resolve(duckdb_replacement_scan_info info, const char* name, void* self) {
  const auto& names = *static_cast<const TableNames*>(self);
  const std::vector<std::size_t> found = names.candidates(name);
  if (found.size() == 1) {
    duck.replacement_scan_set_function_name(info, table_function_name);
    duck.replacement_scan_add_parameter(
        info, OwnedValue(duck.create_int64(static_cast<std::int64_t>(found.front()))));
  } else if (!found.empty()) {
    std::string message = fmt::format("{} is ambiguous; write one of", name);
    for (const std::size_t index : found) message += ' ' + quoted_name(names.tables_[index]->name);
    duck.replacement_scan_set_error(info, message.c_str());
  }
}

}  // namespace telltale::sql

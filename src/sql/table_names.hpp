// Makes each table answer to its names: vm.alloc and "vm.alloc".
//
// Most are views. A view cannot be used where names differ only in case, which DuckDB ignores, or
// where the domain is one of DuckDB's own names. DuckDB asks about names it does not know, spelt as
// the query has them, and those tables are found then.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "sql/table_function.hpp"

namespace telltale::sql {

class TableNames {
 public:
  TableNames(duckdb_database database, const Tables& tables);
  TableNames(const TableNames&) = delete;
  TableNames& operator=(const TableNames&) = delete;

  /// SQL that defines the views which `statements` may need and which do not exist yet.
  std::string views_for(const std::string& statements);

 private:
  struct View {
    std::string schema;
    std::string name;
    std::size_t table;
  };

  static void resolve(duckdb_replacement_scan_info info, const char* name, void* self);
  [[nodiscard]] std::vector<std::size_t> candidates(const std::string& name) const;

  const Tables& tables_;
  std::vector<View> undefined_;
  std::vector<std::size_t> viewless_;  ///< Tables that lack a view for either name.
  std::string statements_;             ///< Folded, and without quotes.
};

}  // namespace telltale::sql

// The bridge from DuckDB's callbacks to `Table`.
#pragma once

#include <memory>
#include <vector>

#include "sql/duckdb_api.hpp"
#include "sql/table.hpp"

namespace telltale::sql {

using Tables = std::vector<std::unique_ptr<Table>>;

void register_table_function(duckdb_connection connection, Tables& tables);

}  // namespace telltale::sql

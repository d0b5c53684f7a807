#include "sql/table_function.hpp"

#include <array>
#include <stdexcept>

#include "base/cores.hpp"
#include "sql/vector.hpp"

namespace telltale::sql {
namespace {

struct SharedScan {
  std::unique_ptr<Scan> scan;
  /// Where each column of the table that was asked for stands in a chunk. DuckDB may also ask for
  /// one that is not the table's, when it only counts rows.
  std::vector<idx_t> places;
};

struct ThreadScan {
  std::unique_ptr<ScanWorker> worker;
  std::vector<Vector> vectors;
};

template <class State>
void delete_state(void* state) {
  delete static_cast<State*>(state);
}

// No exception may pass through DuckDB's C interface.
template <class Info>
void guarded(Info info, void (*set_error)(Info, const char*), const auto& work) {
  try {
    work();
  } catch (const std::exception& error) {
    set_error(info, error.what());
  }
}

LogicalType logical_type_of(const TableColumn& column) {
  constexpr std::array ids{DUCKDB_TYPE_BIGINT,  DUCKDB_TYPE_UBIGINT, DUCKDB_TYPE_HUGEINT,
                           DUCKDB_TYPE_FLOAT,   DUCKDB_TYPE_DOUBLE,  DUCKDB_TYPE_BOOLEAN,
                           DUCKDB_TYPE_VARCHAR, DUCKDB_TYPE_BLOB};
  LogicalType element(duck.create_logical_type(ids.at(static_cast<std::size_t>(column.type))));
  if (column.list) return LogicalType(duck.create_list_type(element));
  return element;
}

void bind_table(duckdb_bind_info info) {
  guarded(info, duck.bind_set_error, [&] {
    const auto& tables = *static_cast<Tables*>(duck.bind_get_extra_info(info));
    const OwnedValue index(duck.bind_get_parameter(info, 0));
    Table& table = *tables.at(static_cast<std::size_t>(duck.get_int64(index)));
    for (const TableColumn& column : table.columns) {
      duck.bind_add_result_column(info, column.name.c_str(), logical_type_of(column));
    }
    if (table.rows) duck.bind_set_cardinality(info, *table.rows, false);
    duck.bind_set_bind_data(info, &table, nullptr);
  });
}

void start_scan(duckdb_init_info info) {
  guarded(info, duck.init_set_error, [&] {
    auto& table = *static_cast<Table*>(duck.init_get_bind_data(info));
    auto shared = std::make_unique<SharedScan>();
    std::vector<std::size_t> wanted;
    for (idx_t place = 0; place < duck.init_get_column_count(info); ++place) {
      const idx_t column = duck.init_get_column_index(info, place);
      if (column >= table.columns.size()) continue;
      wanted.push_back(column);
      shared->places.push_back(place);
    }
    table.scanned = true;
    shared->scan = table.scan(std::move(wanted));
    duck.init_set_max_threads(info, Cores().count());
    duck.init_set_init_data(info, shared.release(), delete_state<SharedScan>);
  });
}

void start_thread(duckdb_init_info info) {
  guarded(info, duck.init_set_error,
          [&] { duck.init_set_init_data(info, new ThreadScan, delete_state<ThreadScan>); });
}

void fill_chunk(duckdb_function_info info, duckdb_data_chunk chunk) {
  guarded(info, duck.function_set_error, [&] {
    auto& shared = *static_cast<SharedScan*>(duck.function_get_init_data(info));
    auto& own = *static_cast<ThreadScan*>(duck.function_get_local_init_data(info));
    if (!own.worker) own.worker = shared.scan->join();
    own.vectors.clear();
    for (const idx_t place : shared.places) {
      own.vectors.emplace_back(duck.data_chunk_get_vector(chunk, place));
    }
    duck.data_chunk_set_size(chunk, own.worker->fill(own.vectors, duck.vector_size()));
  });
}

}  // namespace

void register_table_function(duckdb_connection connection, Tables& tables) {
  const Owned<duckdb_table_function, &DuckApi::destroy_table_function> function(
      duck.create_table_function());
  duck.table_function_set_name(function, table_function_name);
  duck.table_function_add_parameter(function, logical_type_of({}));
  duck.table_function_set_extra_info(function, &tables, nullptr);
  duck.table_function_set_bind(function, bind_table);
  duck.table_function_set_init(function, start_scan);
  duck.table_function_set_local_init(function, start_thread);
  duck.table_function_set_function(function, fill_chunk);
  duck.table_function_supports_projection_pushdown(function, true);
  if (duck.register_table_function(connection, function) == DuckDBError) {
    throw std::runtime_error("DuckDB refused the table function");
  }
}

}  // namespace telltale::sql

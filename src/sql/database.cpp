#include "sql/database.hpp"

#include "base/installation.hpp"
#include "base/unique_names.hpp"
#include "model/coverage.hpp"
#include "sql/duckdb_api.hpp"
#include "sql/result_column.hpp"
#include "sql/table_function.hpp"
#include "sql/table_names.hpp"

namespace telltale::sql {
namespace {

using OwnedDatabase = Owned<duckdb_database, &DuckApi::close>;

void fail_if(const char* error) {
  if (error != nullptr) throw QueryError(error);
}

OwnedDatabase open_database(const std::string& scratch_folder) {
  Owned<duckdb_config, &DuckApi::destroy_config> config;
  if (duck.create_config(config.address()) == DuckDBError) throw std::bad_alloc();
  const auto set = [&](const char* name, const char* value) {
    if (duck.set_config(config, name, value) == DuckDBError) {
      throw std::runtime_error(std::string("DuckDB refused the setting ") + name);
    }
  };
  // A query must never fetch or load code that it did not ask for by name.
  set("autoinstall_known_extensions", "false");
  set("autoload_known_extensions", "false");
  set("temp_directory", scratch_folder.c_str());

  OwnedDatabase database;
  char* error = nullptr;
  if (duck.open_ext(nullptr, database.address(), config, &error) == DuckDBError) {
    throw std::runtime_error("cannot start DuckDB: " + take_string(error));
  }
  return database;
}

std::vector<ResultColumn> columns_of(duckdb_result* result) {
  std::vector<std::string> names(duck.column_count(result));
  for (idx_t i = 0; i < names.size(); ++i) names[i] = duck.column_name(result, i);
  const UniqueNames unique(names);
  std::vector<ResultColumn> columns;
  for (idx_t i = 0; i < names.size(); ++i) {
    const LogicalType type(duck.column_logical_type(result, i));
    columns.push_back({names[i], is_numeric(duck.get_type_id(type))});
  }
  return columns;
}

void deliver(OwnedResult& result, ResultSink& sink) {
  const std::vector<ResultColumn> columns = columns_of(result.address());
  std::vector<Value> values(columns.size());
  for (bool first = true;; first = false) {
    const Owned<duckdb_data_chunk, &DuckApi::destroy_data_chunk> chunk(duck.fetch_chunk(result));
    fail_if(duck.result_error(result.address()));
    if (first) sink.begin(columns);
    if (chunk == nullptr) break;
    std::vector<VectorReader> readers;
    for (idx_t i = 0; i < columns.size(); ++i) {
      readers.emplace_back(duck.data_chunk_get_vector(chunk, i));
    }
    for (idx_t row = 0, size = duck.data_chunk_get_size(chunk); row < size; ++row) {
      for (std::size_t i = 0; i < readers.size(); ++i) readers[i].read(row, values[i]);
      sink.row(values);
    }
  }
  sink.end();
}

}  // namespace

struct Database::State {
  explicit State(const Source& source)
      : tables(make_tables(source)),
        database(open_database(source.scratch_folder)),
        names(database, tables) {
    if (duck.connect(database, connection.address()) == DuckDBError) throw std::bad_alloc();
    register_table_function(connection, tables);
    // The default database is called `memory`, and would hide a domain of that name. No domain has
    // a dot in it.
    execute(R"(ATTACH ':memory:' AS "telltale.trace"; USE "telltale.trace"; DETACH memory)");
    if (source.no_files) {
      // DuckDB exempts its temporary folder from the ban, so there must be none.
      execute(
          "SET temp_directory = ''; SET enable_external_access = false;"
          "SET disabled_filesystems = 'LocalFileSystem'; SET lock_configuration = true");
    }
  }

  void execute(const std::string& statements) const {
    OwnedResult result;
    duck.query(connection, statements.c_str(), result.address());
    fail_if(duck.result_error(result.address()));
  }

  Tables tables;
  OwnedDatabase database;
  TableNames names;
  Owned<duckdb_connection, &DuckApi::disconnect> connection;
};

std::string duckdb_library() { return private_folder() + "/duckdb/libduckdb.so"; }

Database::Database(const std::string& library, const Source& source) : source_(source) {
  load_duckdb(library);
  state_ = std::make_unique<State>(source);
}

Database::~Database() = default;

const Tables& Database::tables() const { return state_->tables; }

std::vector<std::string> Database::limits() const {
  const model::Coverage coverage =
      model::Coverage(source_.reader).during({source_.from, source_.to});
  std::vector<std::string> subjects;
  for (const auto& table : state_->tables) {
    if (!table->scanned || !table->subjects) continue;
    if (table->subjects->empty()) return coverage.sentences();
    subjects.insert(subjects.end(), table->subjects->begin(), table->subjects->end());
  }
  return subjects.empty() ? std::vector<std::string>() : coverage.about(subjects).sentences();
}

void Database::run(const std::string& statements, ResultSink& sink, Results results) {
  state_->execute("BEGIN;" + state_->names.views_for(statements) + "COMMIT");

  Owned<duckdb_extracted_statements, &DuckApi::destroy_extracted> extracted;
  const idx_t count =
      duck.extract_statements(state_->connection, statements.c_str(), extracted.address());
  if (count == 0) {
    const char* error = duck.extract_statements_error(extracted);
    throw QueryError(error != nullptr && *error != '\0' ? error : "the query is empty");
  }
  for (idx_t i = 0; i < count; ++i) {
    Owned<duckdb_prepared_statement, &DuckApi::destroy_prepare> statement;
    duck.prepare_extracted_statement(state_->connection, extracted, i, statement.address());
    fail_if(duck.prepare_error(statement));
    OwnedResult result;
    duck.execute_prepared_streaming(statement, result.address());
    fail_if(duck.result_error(result.address()));
    if (results == Results::last && i + 1 != count) continue;
    if (duck.result_return_type(result) == DUCKDB_RESULT_TYPE_QUERY_RESULT) deliver(result, sink);
  }
}

}  // namespace telltale::sql

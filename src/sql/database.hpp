// Runs SQL over a trace, with DuckDB.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "sql/table.hpp"

namespace telltale::sql {

/// One value of a result.
struct Value {
  enum class Sort : std::uint8_t {
    null,
    boolean,
    number,      ///< `text` is valid in JSON, however many digits it has.
    not_finite,  ///< `text` is nan, inf or -inf.
    text,
    blob,
    list,
    record,
  };

  Sort sort = Sort::null;
  std::string text;
  std::vector<Value> items;  ///< Of a list or record.
  std::string name;          ///< Of an item in a record.
};

struct ResultColumn {
  std::string name;  ///< Unique in its result.
  bool numeric = false;
};

/// Receives each statement's result as it is produced. Statements such as SET have none.
class ResultSink {
 public:
  virtual ~ResultSink() = default;
  virtual void begin(const std::vector<ResultColumn>& columns) = 0;
  virtual void row(std::span<const Value> values) = 0;
  virtual void end() = 0;
};

/// The path of the libduckdb.so that is installed with the tool.
std::string duckdb_library();

class Database {
 public:
  /// `library` is the path of libduckdb.so. `source` must outlive this.
  Database(const std::string& library, const Source& source);
  ~Database();

  enum class Results : std::uint8_t { all, last };
  /// Runs one or more statements. Throws QueryError at the first that fails.
  void run(const std::string& statements, ResultSink& sink, Results results = Results::all);
  /// What the trace lacks of the tables that have been read, as `Coverage::sentences`.
  [[nodiscard]] std::vector<std::string> limits() const;
  /// A query can read the nth as `table_function_name(n)`, whatever its name.
  [[nodiscard]] const std::vector<std::unique_ptr<Table>>& tables() const;

 private:
  struct State;
  const Source& source_;
  std::unique_ptr<State> state_;
};

/// DuckDB's message, which may have several lines.
class QueryError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace telltale::sql

// What DuckDB's one table function reads from: a table starts a scan, which threads share.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "report/table.hpp"
#include "telltale/reader.hpp"

namespace telltale::sql {

class Vector;

enum class SqlType : std::uint8_t { i64, u64, i128, f32, f64, boolean, text, blob };

struct TableColumn {
  std::string name;
  SqlType type = SqlType::i64;
  bool list = false;
  std::string unit = {};
};

/// As SQL spells it: "BIGINT", "VARCHAR[]".
std::string type_name(const TableColumn& column);

/// One thread's part in a scan.
class ScanWorker {
 public:
  virtual ~ScanWorker() = default;
  /// Writes up to `capacity` rows, one vector for each column asked for. Returns 0 at the end.
  virtual std::size_t fill(std::span<Vector> vectors, std::size_t capacity) = 0;
};

class Scan {
 public:
  virtual ~Scan() = default;
  /// May be called from any thread.
  virtual std::unique_ptr<ScanWorker> join() = 0;
};

class Table {
 public:
  virtual ~Table() = default;
  /// `wanted` indexes `columns`.
  virtual std::unique_ptr<Scan> scan(std::vector<std::size_t> wanted) = 0;

  std::string name;
  std::string description;
  std::vector<TableColumn> columns;
  std::optional<std::uint64_t> rows;  ///< In the whole trace, if known without a scan.
  /// What its rows rest on, as for `Coverage::about`. Nothing if it only describes the trace.
  std::optional<std::vector<std::string>> subjects;
  std::atomic<bool> scanned = false;
};

/// What the tables read. It must outlive them.
struct Source {
  const trace::Reader& reader;
  trace::Time from;
  trace::Time to;
  std::string scratch_folder;
  /// Told how far a scan has come, from 0 to 1, by many threads at once.
  std::function<void(double)> progress;
  bool no_files = false;  ///< Queries cannot read or write files, nor change that.
};

/// Takes an index into the tables.
inline constexpr const char* table_function_name = "telltale_table";

/// Those of the catalogue and of the reports, then one for each name of an event type.
std::vector<std::unique_ptr<Table>> make_tables(const Source& source);

/// What a trace says about itself.
const std::vector<report::TableDefinition>& catalogue_tables();

std::unique_ptr<Table> make_events_table(const Source& source);
/// `versions` are types of one name.
std::unique_ptr<Table> make_type_table(const Source& source, std::vector<trace::TypeId> versions);
std::unique_ptr<Table> make_spooled_table(const Source& source,
                                          const report::TableDefinition& definition);

}  // namespace telltale::sql

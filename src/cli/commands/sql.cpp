#include <cstdio>
#include <fstream>
#include <sstream>
#include <system_error>

#include "base/json.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/inputs.hpp"
#include "sql/database.hpp"
#include "sql/result_printers.hpp"

namespace telltale::cli {
namespace {

std::string read_query_file(const std::string& path) {
  std::ifstream file(path == "-" ? "/dev/stdin" : path);
  std::string text;
  std::getline(file, text, '\0');
  if (!file.is_open() || file.bad()) throw std::system_error(errno, std::generic_category(), path);
  if (!file.eof()) throw std::runtime_error(path + ": not UTF-8 text");
  return text;
}

// DuckDB's messages point at the place in the query, over several lines.
void report_query_error(const std::string& message) {
  std::istringstream lines(message);
  std::string line;
  std::getline(lines, line);
  report_error(line);
  while (std::getline(lines, line)) {
    if (line.ends_with('\r')) line.pop_back();
    if (!line.empty()) std::fprintf(stderr, "%s\n", printable(line).c_str());
  }
}

class SqlCommand final : public Command {
  void declare(Options& options) override {
    options.text("-c,--command", "QUERY", query_, "One or more statements, split by semicolons");
    options.text("-f,--file", "FILE", file_, "Read the statements from this file");
    options.flag("--tables", tables_, "List the tables and their columns (the default)");
    options.flag("--json", json_, "Print an array of row objects");
    options.flag("--csv", csv_, "Print CSV, with a heading line");
    options.flag("--no-files", no_files_, "Forbid the query to read or write any file");
    options.window(range_);
    inputs_.declare(options);
  }

  int run() override {
    if (json_ && csv_) throw UsageError("choose one of --json and --csv");
    if ((query_ && file_) || (tables_ && (query_ || file_))) {
      throw UsageError("choose one of --command, --file and --tables");
    }
    if (file_) query_ = read_query_file(*file_);
    if (csv_ && !query_) throw UsageError("--csv needs a query");
    const sql::Source source{inputs_.open(), range_.from, range_.to, {}, {}, no_files_};
    if (!query_) {
      Json json;
      json_ ? describe_tables(json, source) : list_tables(source);
      return 0;
    }
    try {
      print_query(source, *query_,
                  json_  ? sql::Form::json
                  : csv_ ? sql::Form::csv
                         : sql::Form::table);
    } catch (const sql::QueryError& error) {
      report_query_error(error.what());
      return 1;
    }
    return 0;
  }

  std::optional<std::string> query_;
  std::optional<std::string> file_;
  bool tables_ = false;
  bool json_ = false;
  bool csv_ = false;
  bool no_files_ = false;
  Period range_ = all_time;
  Inputs inputs_;
};

const Registration sql_command{
    {.name = "sql",
     .group = Group::reading,
     .summary = "Query a trace with SQL",
     .details = "Each event type is a table, with its fields and _time, _process, _stream,\n"
                "_sequence and, for spans, _duration. Times are nanoseconds. The dialect is\n"
                "DuckDB's. Without a query, the tables are listed. --from and --to skip whole\n"
                "blocks, so they are faster than a condition on _time.",
     .examples = "telltale sql run.tell\n"
                 "telltale sql -c 'SELECT type, sum(size) FROM vm.alloc GROUP BY type' run.tell\n"
                 "telltale sql --csv --from 2s -c 'FROM pauses ORDER BY _duration DESC' runs/"},
    make<SqlCommand>};

}  // namespace
}  // namespace telltale::cli

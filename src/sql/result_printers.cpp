#include "sql/result_printers.hpp"

#include <unistd.h>
#include <mutex>

#include <optional>
#include <utility>

#include "base/output.hpp"
#include "base/scratch.hpp"
#include "base/table.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace telltale::sql {
namespace {

using Sort = Value::Sort;

void append_json_value(std::string& out, const Value& value) {
  switch (value.sort) {
    case Sort::null:
    case Sort::not_finite:
      out += "null";
      return;
    case Sort::boolean:
    case Sort::number:
      out += value.text;
      return;
    case Sort::text:
      return append_json_string(out, value.text);
    case Sort::blob:
      append_hex(out += '"', value.text);
      out += '"';
      return;
    case Sort::list:
    case Sort::record:
      break;
  }
  const bool record = value.sort == Sort::record;
  out += record ? '{' : '[';
  for (const char* separator = ""; const Value& item : value.items) {
    out += std::exchange(separator, ", ");
    if (record) {
      append_json_string(out, item.name);
      out += ": ";
    }
    append_json_value(out, item);
  }
  out += record ? '}' : ']';
}

class TablePrinter final : public ResultSink {
 public:
  void begin(const std::vector<ResultColumn>& columns) override {
    if (table_) write_output("\n");
    std::vector<base::Table::Column> headings;
    headings.reserve(columns.size());
    for (const ResultColumn& column : columns) {
      headings.push_back({column.name, column.numeric ? Align::right : Align::left});
    }
    table_.emplace(std::move(headings));
  }
  void row(std::span<const Value> values) override {
    constexpr std::size_t rows_aligned_together = 5000;
    std::vector<std::string> cells;
    for (const Value& value : values) {
      cells.push_back(value.sort == Sort::null ? "NULL" : plain_text(value));
    }
    table_->add(std::move(cells));
    if (table_->size() == rows_aligned_together) table_->print();
  }
  void end() override { table_->print(); }

 private:
  std::optional<base::Table> table_;
};

class CsvPrinter final : public ResultSink {
 public:
  CsvPrinter(Output output, bool to_terminal)
      : output_(std::move(output)), to_terminal_(to_terminal) {}

  void begin(const std::vector<ResultColumn>& columns) override {
    for (const ResultColumn& column : columns) {
      add_text(column.name);
      line_ += ',';
    }
    end_line();
  }
  void row(std::span<const Value> values) override {
    for (const Value& value : values) {
      if (value.sort == Sort::null || value.sort == Sort::number) {
        line_ += value.text;
      } else {
        add_text(plain_text(value));
      }
      line_ += ',';
    }
    end_line();
  }
  void end() override {}

 private:
  void add_text(std::string text) {
    // A spreadsheet would run such text as a formula, quoted or not.
    const std::size_t first = text.find_first_not_of(" \t\r\n");
    if (first != std::string::npos &&
        std::string_view("=+-@").find(text[first]) != std::string::npos) {
      text.insert(0, 1, '\'');
    }
    if (to_terminal_) text = printable(text);
    // Some spreadsheets split at semicolons and tabs too.
    if (!text.empty() && text.find_first_of(",;\"\t\r\n") == std::string::npos) {
      line_ += text;
      return;
    }
    line_ += '"';
    for (const char c : text) line_.append(c == '"' ? 2 : 1, c);
    line_ += '"';
  }
  void end_line() {
    line_.back() = '\n';
    output_(line_);
    line_.clear();
  }

  std::string line_;
  Output output_;
  bool to_terminal_;
};

class JsonPrinter final : public ResultSink {
 public:
  explicit JsonPrinter(Output output) : output_(std::move(output)) {}

  void begin(const std::vector<ResultColumn>& columns) override {
    keys_.clear();
    for (const ResultColumn& column : columns) {
      std::string key = keys_.empty() ? "{" : ", ";
      append_json_string(key, column.name);
      keys_.push_back(key + ": ");
    }
    empty_ = true;
  }
  void row(std::span<const Value> values) override {
    line_ = std::exchange(empty_, false) ? "[\n  " : ",\n  ";
    for (std::size_t i = 0; i < values.size(); ++i) append_json_value(line_ += keys_[i], values[i]);
    output_(line_ += '}');
  }
  void end() override { output_(empty_ ? "[]\n" : "\n]\n"); }

 private:
  Output output_;
  std::vector<std::string> keys_;
  std::string line_;
  bool empty_ = true;
};

/// Shows the progress of scans, which report from many threads, until a result begins.
class ProgressUntilResult final : public ResultSink {
 public:
  explicit ProgressUntilResult(std::unique_ptr<ResultSink> printer)
      : printer_(std::move(printer)) {}

  void update(double fraction) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (lock && progress_) progress_->update(fraction);
  }
  void stop() {
    const std::lock_guard lock(mutex_);
    progress_.reset();
  }
  [[nodiscard]] bool has_result() const { return has_result_; }

  void begin(const std::vector<ResultColumn>& columns) override {
    stop();
    has_result_ = true;
    printer_->begin(columns);
  }
  void row(std::span<const Value> values) override { printer_->row(values); }
  void end() override { printer_->end(); }

 private:
  std::unique_ptr<ResultSink> printer_;
  std::mutex mutex_;
  std::optional<Progress> progress_{std::in_place, "Scanning"};
  bool has_result_ = false;
};

}  // namespace

std::unique_ptr<ResultSink> printer_for(Form form, Output output, bool to_terminal) {
  if (form == Form::json) return std::make_unique<JsonPrinter>(std::move(output));
  if (form == Form::csv) return std::make_unique<CsvPrinter>(std::move(output), to_terminal);
  return std::make_unique<TablePrinter>();
}

std::string plain_text(const Value& value) {
  std::string text;
  if (value.sort == Sort::blob) {
    append_hex(text, value.text);
  } else if (value.sort == Sort::list || value.sort == Sort::record) {
    append_json_value(text, value);
  } else {
    text = value.text;
  }
  return text;
}

void describe_tables(Json& json, const Source& source) {
  const auto describe_column = [&](const TableColumn& column) {
    json.member("name", column.name);
    json.member("type", type_name(column));
    if (!column.unit.empty()) json.member("unit", column.unit);
  };
  const auto describe = [&](const Table& table) {
    json.member("name", table.name);
    json.member("description", table.description);
    json.member("rows", table.rows);
    json.array("columns", [&] {
      for (const auto& column : table.columns) json.object([&] { describe_column(column); });
    });
  };
  json.array([&] {
    for (const auto& table : make_tables(source)) json.object([&] { describe(*table); });
  });
}

void list_tables(const Source& source) {
  for (const char* separator = ""; const auto& table : make_tables(source)) {
    print("{}{}", std::exchange(separator, "\n"), styled(printable(table->name), Style::bold));
    if (table->rows) print(" ({})", format_count(*table->rows, "row"));
    print("{}{}\n", table->description.empty() ? "" : ": ", printable(table->description));
    base::Table columns({{""}, {""}, {""}}, 2);
    for (const TableColumn& column : table->columns) {
      columns.add({column.name, type_name(column), column.unit});
    }
    columns.print();
  }
}

void print_query(Source source, const std::string& statements, Form form) {
  ProgressUntilResult sink(printer_for(form, write_output, isatty(STDOUT_FILENO) == 1));
  source.scratch_folder = scratch_folder();
  source.progress = [&](double fraction) { sink.update(fraction); };
  Database database(duckdb_library(), source);
  database.run(statements, sink);
  sink.stop();
  if (form == Form::json && !sink.has_result()) print("[]\n");
  flush_output();
  for (const std::string& limit : database.limits()) warn(limit);
}

}  // namespace telltale::sql

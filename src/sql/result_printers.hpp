// The forms in which a query's result goes to standard output.
#pragma once

#include <memory>

#include "base/json.hpp"
#include "sql/database.hpp"

namespace telltale::sql {

/// Bytes are in hexadecimal, and lists and records in JSON.
std::string plain_text(const Value& value);

/// Each table with its columns.
void describe_tables(Json& json, const Source& source);
void list_tables(const Source& source);

std::unique_ptr<ResultSink> make_table_printer();
std::unique_ptr<ResultSink> make_csv_printer();
std::unique_ptr<ResultSink> make_json_printer();

}  // namespace telltale::sql

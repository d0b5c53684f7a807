// The forms in which a query's result goes to standard output.
#pragma once

#include <cstdint>
#include <string>

#include "base/json.hpp"
#include "sql/database.hpp"

namespace telltale::sql {

/// Bytes are in hexadecimal, and lists and records in JSON.
std::string plain_text(const Value& value);

/// Each table with its columns.
void describe_tables(Json& json, const Source& source);
void list_tables(const Source& source);

enum class Form : std::uint8_t { table, csv, json };

using Output = std::function<void(std::string_view)>;
/// A table always goes to standard output.
std::unique_ptr<ResultSink> printer_for(Form form, Output output, bool to_terminal = false);

/// Prints the results, and warns of what the tables that they come from lack. Throws QueryError.
void print_query(Source source, const std::string& statements, Form form);

}  // namespace telltale::sql

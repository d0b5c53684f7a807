// The forms in which a query's result goes to standard output.
#pragma once

#include <memory>

#include "sql/database.hpp"

namespace telltale::cli {

std::unique_ptr<sql::ResultSink> make_table_printer();
std::unique_ptr<sql::ResultSink> make_csv_printer();
std::unique_ptr<sql::ResultSink> make_json_printer();

}  // namespace telltale::cli

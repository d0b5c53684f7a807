// The page's SQL, which alone runs in a process of its own: a query can then be stopped at any
// moment, and whatever memory it took is given back.
#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "telltale/reader.hpp"

namespace telltale::view {

/// {"columns", "numeric", "rows", "more", "limits"} of the last statement. Cells are text or null,
/// since a browser would round large integers. That is the `form` "page"; "csv" and "json" give all
/// of it as one string. The query can touch no file.
std::string answer_query(const trace::Reader& reader, const std::string& statements,
                         std::string_view form);

/// Runs this tool with `arguments`, which make it print the above for its standard input.
std::string answer_in_child(const std::vector<std::string>& arguments,
                            const std::string& statements, const std::stop_token& stop);

}  // namespace telltale::view

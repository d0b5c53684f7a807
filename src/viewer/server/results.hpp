// Commands' JSON, cut down to what a page can hold. It is read as it comes, so a result of any size
// takes little memory.
#pragma once

#include <cstdio>
#include <string>

namespace telltale::cli {

/// The same JSON with at most `most` objects or arrays in any array. Beside a member `NAME` that
/// lost some, `NAME_left_out` says how many.
std::string shortened(std::FILE* json, std::size_t most);
std::string shortened(const std::string& json, std::size_t most);

/// Turns the output of `sql --json` into {"columns", "numeric", "rows", "more"}, for the last of
/// its results. Cells are text or null, since a browser would round large integers. Returns false
/// if it stopped at `most` rows.
bool tabulate(std::FILE* json, std::size_t most, std::string& table);

}  // namespace telltale::cli

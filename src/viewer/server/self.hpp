// Runs another command of this tool. The viewer gets its analyses and SQL this way: the page shows
// exactly what the command prints, a query can be stopped at any moment, and whatever memory it
// took is given back.
#pragma once

#include <cstdio>
#include <functional>
#include <stop_token>
#include <string>
#include <vector>

namespace telltale::cli {

/// `consume` reads the command's output, and returns false if it wants no more of it. Throws what
/// the command said if it fails, or is stopped by `stop`.
void run_self(const std::vector<std::string>& arguments, const std::string& input,
              const std::stop_token& stop, const std::function<bool(std::FILE*)>& consume);

}  // namespace telltale::cli

// Runs the tool that this build made. Link with telltale_test_tool.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "support/files.hpp"
#include "support/process.hpp"

namespace telltale::test {

using Json = nlohmann::json;

std::string tool_path();
Outcome run_tool(std::vector<std::string> arguments, const RunOptions& options = {});

// These throw, with what the tool said, unless it exits with 0.
std::string tool_output(const std::vector<std::string>& arguments, const RunOptions& options = {});
Json tool_json(const std::vector<std::string>& arguments, const RunOptions& options = {});
/// The rows of `telltale sql --json`.
Json query(const std::string& input, const std::string& sql);

}  // namespace telltale::test

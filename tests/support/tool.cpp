#include "support/tool.hpp"

#include <sstream>
#include <stdexcept>

namespace telltale::test {

std::string tool_path() { return TELLTALE_TOOL; }

Outcome run_tool(std::vector<std::string> arguments, const RunOptions& options) {
  arguments.insert(arguments.begin(), tool_path());
  return run(arguments, options);
}

std::string tool_output(const std::vector<std::string>& arguments, const RunOptions& options) {
  Outcome outcome = run_tool(arguments, options);
  if (outcome.status == 0) return std::move(outcome.out);
  std::ostringstream message;
  message << "telltale";
  for (const std::string& argument : arguments) message << ' ' << argument;
  message << ": " << outcome;
  throw std::runtime_error(message.str());
}

Json tool_json(const std::vector<std::string>& arguments, const RunOptions& options) {
  return Json::parse(tool_output(arguments, options));
}

Json query(const std::string& input, const std::string& sql) {
  return tool_json({"sql", "--json", "-c", sql, input});
}

}  // namespace telltale::test

#include <csignal>
#include <exception>
#include <new>
#include <string>
#include <vector>

#include "base/output.hpp"
#include "cli/parser.hpp"

namespace telltale::cli {
namespace {

// Makes a closed pipe or a file-size limit an error that a write returns. A handler, unlike
// SIG_IGN, is not inherited by the program that `record` runs.
void survive_failed_writes() {
  for (const int signal : {SIGPIPE, SIGXFSZ}) {
    if (std::signal(signal, [](int) {}) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

int run_tool(const std::vector<std::string>& arguments) {
  int status = 0;
  try {
    if (const auto command = parse_command_line(arguments)) status = command->run();
    flush_output();
    return status;
  } catch (const OutputClosed&) {
    return status;
  } catch (const UsageError& error) {
    report_error(error.what());
    return 2;
  } catch (const std::bad_alloc&) {
    report_error("out of memory");
  } catch (const std::exception& error) {
    report_error(error.what());
  }
  return 1;
}

}  // namespace
}  // namespace telltale::cli

int main(int argc, char** argv) {
  telltale::cli::survive_failed_writes();
  return telltale::cli::run_tool({argv + 1, argv + argc});
}

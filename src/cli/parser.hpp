// Turns the command line into a command that is ready to run.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "cli/command.hpp"

namespace telltale::cli {

/// `arguments` leaves out the program's name. Null if they asked for help or the version, which has
/// then been printed. Throws UsageError.
std::unique_ptr<Command> parse_command_line(std::span<const std::string> arguments);

}  // namespace telltale::cli

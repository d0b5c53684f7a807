#pragma once

#include <memory>

#include "cli/command.hpp"
#include "report/report.hpp"

namespace telltale::cli {

/// The command that each registered report has.
std::unique_ptr<Command> make_analysis_command(const report::Definition& definition);

}  // namespace telltale::cli

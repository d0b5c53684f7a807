// Tells from a command which language runtime it starts.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace telltale::control {

/// The name of the runtime's probe. It looks through links, `#!` lines, and launchers such as
/// `env`.
std::optional<std::string> runtime_of(const std::vector<std::string>& command);

}  // namespace telltale::control

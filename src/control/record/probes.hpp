// Gets probes into the recorded program, through the environment that it inherits.
#pragma once

#include <string>
#include <vector>

#include "base/options.hpp"
#include "telltale/reader.hpp"

namespace telltale::control {

/// Options that the probes read from the environment.
void declare_probe_options(Options& options);

/// Each of `asked` is "none", the name of an installed probe, or the path of a library; others
/// throw UsageError. With none asked for, it takes that of the runtime which `command` starts.
/// Gives those that are enabled. Go's is left for `record` to start.
std::vector<std::string> enable_probes(const std::vector<std::string>& asked,
                                       const std::vector<std::string>& command);

/// Warns of each probe that left no sign in the finished trace.
void warn_of_silent_probes(const std::vector<std::string>& names, const trace::Reader& trace);

}  // namespace telltale::control

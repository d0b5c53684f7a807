#pragma once

#include <optional>
#include <string>

#include "telltale/reader.hpp"

namespace telltale::report {

/// In one line; nothing if no clock was corrected.
std::optional<std::string> describe_correction(const trace::Reader& reader);

}  // namespace telltale::report

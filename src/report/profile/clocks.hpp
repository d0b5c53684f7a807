#pragma once

#include <optional>
#include <string>

#include "telltale/reader.hpp"

namespace telltale::cli {

/// In one line; nothing if no clock was corrected.
std::optional<std::string> describe_correction(const trace::Reader& reader);

}  // namespace telltale::cli

#pragma once

#include "analysis/par/profile.hpp"
#include "base/json.hpp"

namespace telltale::cli {

/// One object, as docs/profile.md describes it.
void write_profile(Json& json, const trace::Reader& reader, const analysis::par::Profile& profile);

}  // namespace telltale::cli

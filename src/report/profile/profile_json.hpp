#pragma once

#include "analysis/par/profile.hpp"
#include "base/json.hpp"

namespace telltale::report {

/// Adds the members that docs/profile.md describes.
void add_profile(Json& json, const trace::Reader& reader, const analysis::par::Profile& profile);

}  // namespace telltale::report

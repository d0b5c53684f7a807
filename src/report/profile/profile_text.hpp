#pragma once

#include "analysis/par/profile.hpp"

namespace telltale::cli {

/// Each list has at most `top` rows.
void print_profile(const trace::Reader& reader, const analysis::par::Profile& profile,
                   std::size_t top);

}  // namespace telltale::cli

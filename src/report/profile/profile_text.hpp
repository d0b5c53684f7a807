#pragma once

#include "analysis/par/profile.hpp"
#include "base/sink.hpp"

namespace telltale::report {

/// Each list has at most `top` rows.
void print_profile(Sink& out, const trace::Reader& reader, const analysis::par::Profile& profile,
                   std::size_t top);

}  // namespace telltale::report

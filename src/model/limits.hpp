// Where a trace's limits come from, and how they are put into words. For `Coverage` alone.
#pragma once

#include <vector>

#include "model/coverage.hpp"

namespace telltale::model {

std::vector<Limit> find_limits(const trace::Reader& reader);
/// As `Coverage::unseen`. Lengths of time are those within `bounds`.
std::vector<Unseen> describe_limits(const std::vector<const Limit*>& limits, Period bounds);

}  // namespace telltale::model

// What a profile says is wrong with a parallel job. docs/profile.md has the rules.
#pragma once

#include <vector>

#include "analysis/par/profile.hpp"
#include "model/coverage.hpp"
#include "model/finding.hpp"

namespace telltale::analysis::par {

struct Diagnosis {
  std::vector<model::Finding> findings;
  std::vector<model::Unseen> unseen;
};

/// Nothing unless there are several ranks.
Diagnosis diagnose(const Profile& profile, const model::Coverage& coverage);

}  // namespace telltale::analysis::par

// Divides every stream's time among its spans and activities, several streams at a time.
#pragma once

#include "analysis/par/profile.hpp"
#include "model/coverage.hpp"

namespace telltale::analysis::par {

/// What is known of the streams beside their spans.
struct Background {
  const trace::Reader& reader;
  Period window;
  const Traffic& traffic;
  const Waits& waits;
  const model::Coverage& coverage;
  const model::Threads& threads;
  const threads::Timelines& timelines;
};

/// `profile` has its bins, its path, and one of `ranks` for each process. This adds the times, and
/// the spans by name. Returns from when to when each stream took part, if it did.
std::vector<std::optional<Period>> divide_time(const Background& background, Profile& profile,
                                               const model::Progress& progress, Cores cores);

}  // namespace telltale::analysis::par

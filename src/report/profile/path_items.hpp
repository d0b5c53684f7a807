// What lies on the critical path, as both forms of the profile list it.
#pragma once

#include "analysis/par/profile.hpp"

namespace telltale::report {

struct PathItem {
  const model::SpanName* span = nullptr;  ///< Null for the time after the last one.
  bool before = false;                    ///< The time is outside any span, and led up to this one.
  trace::Time time = 0;
};

/// The longest first.
inline std::vector<PathItem> path_items(const analysis::par::Profile& profile) {
  std::vector<PathItem> items{{nullptr, false, profile.path.after_last_span}};
  for (const analysis::par::SpanTotals& span : profile.spans) {
    items.push_back({&span.name, false, span.on_path});
    items.push_back({&span.name, true, span.on_path_before});
  }
  std::erase_if(items, [](const PathItem& item) { return item.time == 0; });
  std::ranges::stable_sort(items, std::greater(), &PathItem::time);
  return items;
}

/// The ranks whose `time` is above 0, the greatest first.
inline std::vector<const analysis::par::RankTotals*> ranks_by(
    const analysis::par::Profile& profile, trace::Time analysis::par::RankTotals::*time) {
  std::vector<const analysis::par::RankTotals*> ranks;
  for (const analysis::par::RankTotals& rank : profile.ranks) {
    if (rank.*time > 0) ranks.push_back(&rank);
  }
  std::ranges::stable_sort(ranks, std::greater(), time);
  return ranks;
}

}  // namespace telltale::report

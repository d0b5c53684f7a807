// What kept one object alive, and what killed it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "analysis/lifetimes/shadow_heap.hpp"

namespace telltale::lifetimes {

struct Explanation {
  struct Step {
    Slot slot = 0;  ///< In the object before; nothing for the first.
    Birth object;
    std::uint32_t name = 0;  ///< The slot's, as a symbol.
  };

  Lifetime lifetime;
  Findings findings;
  /// A shortest path at the last checkpoint before its death or, for a survivor, at the end. Empty
  /// if the trace has no graph.
  Root root;
  std::vector<Step> path;
  /// The event that cut that path. Failing that, the one at which the object died: an exact point
  /// that no longer found the root, a free or a reported death.
  std::optional<HeapEvent> killer;
};

/// Nothing if no object has this id; the first, if a file gave it to several.
std::optional<Explanation> explain(const trace::Reader& reader, const Survey& survey,
                                   std::uint64_t id, const ProgressReport& progress = {});

/// The id of an object that stands for all of a site or a type: the oldest survivor or, with none,
/// the one that lived longest.
std::optional<std::uint64_t> example_of(const trace::Reader& reader, const Survey& survey,
                                        const std::function<bool(const Birth&)>& matches);

/// The events that these name, by position. It reads the trace again as far as the last.
std::map<std::uint64_t, HeapEvent> events_of(const trace::Reader& reader, const Survey& survey,
                                             const std::vector<Fault>& faults);

}  // namespace telltale::lifetimes

// The heap report, in words and as JSON. Each ranking has at most `top` entries.
#pragma once

#include <optional>
#include <span>

#include "analysis/heap/profile.hpp"
#include "base/json.hpp"

namespace telltale::report {

struct ProcessHeap {
  analysis::heap::Profile objects;
  std::optional<analysis::heap::Profile> mapped = {};
  std::vector<analysis::heap::GrowingSite> growing = {};
};

struct HeapContents {
  const trace::Reader& reader;
  std::span<const ProcessHeap> heaps;
  model::Symbolizer& symbolizer;
  std::size_t top = 5;
};

/// In full for the first process, and a line for each of the next few.
void print_heap_text(Sink& out, const HeapContents& report);
void add_heap(Json& json, const HeapContents& report);
/// Folded stacks, the heaviest first.
/// With `split` a stack is a list of frames, so that no limit on the length of a text cuts it.
void add_stacks(Json& json, const std::map<std::string, std::uint64_t>& stacks, bool split);

}  // namespace telltale::report

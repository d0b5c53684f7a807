// The heap report, in words and as JSON. Each ranking has at most `top` entries.
#pragma once

#include <span>

#include "analysis/heap/profile.hpp"
#include "base/sink.hpp"

namespace telltale::cli {

struct HeapReport {
  const trace::Reader& reader;
  std::span<const analysis::heap::Profile> profiles;
  model::Symbolizer& symbolizer;
  std::size_t top = 5;
};

/// In full for the first profile, and a line for each of the next few.
void print_heap_text(Sink& out, const HeapReport& report);
void print_heap_json(const HeapReport& report);
/// Folded stacks, the heaviest first.
void print_stacks_json(const std::map<std::string, std::uint64_t>& stacks);

}  // namespace telltale::cli

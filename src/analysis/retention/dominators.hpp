// One object dominates another if every path from a root to that one passes through it.
#pragma once

#include "analysis/retention/graph.hpp"

namespace telltale::analysis::retention {

struct Dominators {
  /// By node: the nearest. 0 if only the roots dominate it, or it is unreachable.
  std::vector<Node> of;
  /// Node 0 and the reachable ones, each after its dominator.
  std::vector<Node> order;

  /// Adds to each node's weight those of all that it dominates.
  [[nodiscard]] std::vector<std::uint64_t> add_up(std::vector<std::uint64_t> weights) const;
};

/// Nothing recurses, so the heap's depth does not matter.
Dominators find_dominators(const Graph& graph);

/// By node: its bytes and those of all that it dominates.
std::vector<std::uint64_t> retained_sizes(const Graph& graph, const Dominators& dominators);

}  // namespace telltale::analysis::retention

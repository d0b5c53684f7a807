// Lengauer and Tarjan's algorithm, in its simple form. Nodes are known here by their numbers in a
// depth-first search. Semi-NCA is shorter, but takes quadratic time on a long list whose items are
// also in an array.
#include "analysis/retention/dominators.hpp"

#include <numeric>

namespace telltale::analysis::retention {
namespace {

using Number = std::uint32_t;
constexpr Number no_number = UINT32_MAX;

struct DepthFirst {
  explicit DepthFirst(const Graph& graph) : number_of(graph.objects.size(), no_number) {
    // Of each node on the path, the next reference to follow.
    std::vector<std::pair<Node, std::uint32_t>> path;
    const auto enter = [&](Node node, Number from) {
      number_of[node] = static_cast<Number>(nodes.size());
      nodes.push_back(node);
      parent.push_back(from);
      path.emplace_back(node, graph.first_reference[node]);
    };
    for (enter(0, 0); !path.empty();) {
      auto& [node, next] = path.back();
      if (next == graph.first_reference[node + 1]) {
        path.pop_back();
      } else if (const Node target = graph.references[next++].target;
                 number_of[target] == no_number) {
        enter(target, number_of[node]);
      }
    }
  }

  std::vector<Number> number_of;
  std::vector<Node> nodes;
  std::vector<Number> parent;
};

struct Predecessors {
  Predecessors(const Graph& graph, const DepthFirst& search)
      : first(search.nodes.size() + 1), all(graph.references.size()) {
    for (const Reference& reference : graph.references) ++first[search.number_of[reference.target]];
    std::inclusive_scan(first.begin(), first.end(), first.begin());
    for (const Reference& reference : graph.references)
      all[--first[search.number_of[reference.target]]] = search.number_of[reference.source];
  }

  [[nodiscard]] std::span<const Number> of(Number number) const {
    return {all.data() + first[number], all.data() + first[number + 1]};
  }

  std::vector<std::uint32_t> first;
  std::vector<Number> all;
};

/// The nodes that have been processed, as trees whose paths are shortened as they are walked.
class Forest {
 public:
  explicit Forest(std::size_t size) : semi(size), ancestor_(size, no_number), least_(size) {
    std::iota(semi.begin(), semi.end(), 0);
    std::iota(least_.begin(), least_.end(), 0);
  }

  void link(Number parent, Number child) { ancestor_[child] = parent; }

  /// On the path up from `start`, short of its tree's root: the one with the least semidominator.
  Number least_above(Number start) {
    if (ancestor_[start] == no_number) return start;
    for (Number at = start; ancestor_[ancestor_[at]] != no_number; at = ancestor_[at])
      path_.push_back(at);
    for (; !path_.empty(); path_.pop_back()) {
      const Number at = path_.back();
      const Number above = ancestor_[at];
      if (semi[least_[above]] < semi[least_[at]]) least_[at] = least_[above];
      ancestor_[at] = ancestor_[above];
    }
    return least_[start];
  }

  std::vector<Number> semi;

 private:
  std::vector<Number> ancestor_;
  std::vector<Number> least_;
  std::vector<Number> path_;
};

std::vector<Number> dominators_by_number(const Graph& graph, const DepthFirst& search) {
  const auto count = static_cast<Number>(search.nodes.size());
  const Predecessors predecessors(graph, search);
  Forest forest(count);
  std::vector<Number> dominator(count);
  // Those that wait for their semidominator's turn, as lists. `dominator` holds the links till
  // then.
  std::vector<Number> first_waiting(count, no_number);
  for (Number at = count - 1; at != 0; --at) {
    for (const Number before : predecessors.of(at)) {
      forest.semi[at] = std::min(forest.semi[at], forest.semi[forest.least_above(before)]);
    }
    dominator[at] = std::exchange(first_waiting[forest.semi[at]], at);
    const Number parent = search.parent[at];
    forest.link(parent, at);
    for (Number waiting = std::exchange(first_waiting[parent], no_number); waiting != no_number;) {
      const Number least = forest.least_above(waiting);
      waiting = std::exchange(dominator[waiting],
                              forest.semi[least] < forest.semi[waiting] ? least : parent);
    }
  }
  for (Number at = 1; at < count; ++at) {
    if (dominator[at] != forest.semi[at]) dominator[at] = dominator[dominator[at]];
  }
  return dominator;
}

}  // namespace

Dominators find_dominators(const Graph& graph) {
  DepthFirst search(graph);
  const std::vector<Number> by_number = dominators_by_number(graph, search);
  Dominators found{std::vector<Node>(graph.objects.size()), std::move(search.nodes)};
  for (std::size_t at = 1; at < by_number.size(); ++at)
    found.of[found.order[at]] = found.order[by_number[at]];
  return found;
}

std::vector<std::uint64_t> Dominators::add_up(std::vector<std::uint64_t> weights) const {
  for (std::size_t at = order.size() - 1; at != 0; --at)
    weights[of[order[at]]] += weights[order[at]];
  return weights;
}

std::vector<std::uint64_t> retained_sizes(const Graph& graph, const Dominators& dominators) {
  std::vector<std::uint64_t> sizes(graph.objects.size());
  for (const Node node : dominators.order) sizes[node] = graph.objects[node].size;
  return dominators.add_up(std::move(sizes));
}

}  // namespace telltale::analysis::retention

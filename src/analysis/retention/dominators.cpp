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
    struct Step {
      Number number;
      std::uint32_t next;  ///< Of its references that are yet to be followed.
      std::uint32_t end;
    };
    std::vector<Step> path;
    nodes.reserve(graph.objects.size());
    parent.reserve(graph.objects.size());
    const auto enter = [&](Node node, Number from) {
      number_of[node] = static_cast<Number>(nodes.size());
      nodes.push_back(node);
      parent.push_back(from);
      path.push_back(
          {number_of[node], graph.first_reference[node], graph.first_reference[node + 1]});
      // Any of them may be next, so their cache misses overlap.
      for (const Reference& reference : graph.references_of(node)) {
        __builtin_prefetch(&number_of[reference.target]);
        __builtin_prefetch(&graph.first_reference[reference.target]);
      }
    };
    for (enter(0, 0); !path.empty();) {
      Step& step = path.back();
      if (step.next == step.end) {
        path.pop_back();
        if (constexpr std::size_t ahead = 8; path.size() > ahead)
          __builtin_prefetch(graph.references.data() + path[path.size() - ahead].next);
      } else if (const Node target = graph.references[step.next++].target;
                 number_of[target] == no_number) {
        enter(target, step.number);
      }
    }
  }

  BigVector<Number> number_of;
  std::vector<Node> nodes;
  BigVector<Number> parent;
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

  BigVector<std::uint32_t> first;
  BigVector<Number> all;
};

/// The nodes that have been processed, as trees whose paths are shortened as they are walked.
class Forest {
 public:
  /// All that a step of a walk reads is together, so that it costs one cache miss.
  struct Link {
    Number ancestor = no_number;
    /// On the path up from here, short of its tree's root: the one with the least semidominator,
    /// and that. A root has itself.
    Number least = 0;
    Number least_semi = 0;
  };

  explicit Forest(std::size_t size) : links_(size) {
    for (Number at = 0; at < size; ++at) links_[at] = {no_number, at, at};
  }

  void link(Number parent, Number child, Number semi) { links_[child] = {parent, child, semi}; }
  [[gnu::always_inline]] void prefetch(Number at) const { __builtin_prefetch(&links_[at]); }

  const Link& evaluate(Number start) {
    if (links_[start].ancestor == no_number) return links_[start];
    for (Number at = start; links_[links_[at].ancestor].ancestor != no_number;
         at = links_[at].ancestor)
      path_.push_back(at);
    for (; !path_.empty(); path_.pop_back()) {
      Link& own = links_[path_.back()];
      const Link& above = links_[own.ancestor];
      if (above.least_semi < own.least_semi) own = above;
      own.ancestor = above.ancestor;
    }
    return links_[start];
  }

 private:
  BigVector<Link> links_;
  std::vector<Number> path_;
};

BigVector<Number> dominators_by_number(const Graph& graph, const DepthFirst& search) {
  const auto count = static_cast<Number>(search.nodes.size());
  const Predecessors predecessors(graph, search);
  Forest forest(count);
  BigVector<Number> semi(count);
  BigVector<Number> dominator(count);
  // Those that wait for their semidominator's turn, as lists. `dominator` holds the links till
  // then.
  BigVector<Number> first_waiting(count, no_number);
  for (Number at = count - 1; at != 0; --at) {
    if (constexpr Number ahead = 16; at > ahead) {
      for (const Number before : predecessors.of(at - ahead)) forest.prefetch(before);
    }
    semi[at] = at;
    for (const Number before : predecessors.of(at)) {
      semi[at] = std::min(semi[at], forest.evaluate(before).least_semi);
    }
    dominator[at] = std::exchange(first_waiting[semi[at]], at);
    const Number parent = search.parent[at];
    forest.link(parent, at, semi[at]);
    for (Number waiting = std::exchange(first_waiting[parent], no_number); waiting != no_number;) {
      const Forest::Link& found = forest.evaluate(waiting);
      waiting = std::exchange(dominator[waiting], found.least_semi < parent ? found.least : parent);
    }
  }
  for (Number at = 1; at < count; ++at) {
    if (dominator[at] != semi[at]) dominator[at] = dominator[dominator[at]];
  }
  return dominator;
}

}  // namespace

Dominators find_dominators(const Graph& graph) {
  DepthFirst search(graph);
  const BigVector<Number> by_number = dominators_by_number(graph, search);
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

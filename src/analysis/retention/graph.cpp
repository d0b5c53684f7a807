#include "analysis/retention/graph.hpp"

#include <algorithm>
#include <numeric>

namespace telltale::analysis::retention {
namespace {

void check_graph_size(std::size_t count) {
  if (count >= UINT32_MAX - 1)
    throw trace::Error("a heap may have fewer than 2^32 objects, and references");
}

/// Keeps the order of each source's own.
void group_by_source(const BigVector<Reference>& references, Graph& graph) {
  auto& first = graph.first_reference;
  first.assign(graph.objects.size() + 1, 0);
  for (const Reference& reference : references) ++first[reference.source];
  std::inclusive_scan(first.begin(), first.end(), first.begin());
  graph.references.resize(references.size());
  for (std::size_t i = references.size(); i-- != 0;)
    graph.references[--first[references[i].source]] = references[i];
}

}  // namespace

Node GraphBuilder::add(const Object& object) {
  check_graph_size(graph.objects.size());
  graph.objects.push_back(object);
  return static_cast<Node>(graph.objects.size() - 1);
}

void GraphBuilder::add(const Reference& reference, Node key) {
  check_graph_size(references_.size() + ephemerons_.size());
  key == 0 ? references_.push_back(reference) : ephemerons_.push_back({key, reference});
}

void GraphBuilder::add_root(Node target, const std::string& name) {
  std::vector<std::string>& names = graph.root_names;
  if (names.empty() || names.back() != name) names.push_back(name);
  add({.target = target, .name = static_cast<std::uint32_t>(names.size() - 1)});
}

Graph GraphBuilder::finish(trace::Time time) {
  graph.time = time;
  group_by_source(references_, graph);
  references_ = BigVector<Reference>();

  // An ephemeron is listed under its holder and its key, and is followed from whichever comes
  // later.
  std::vector<std::pair<Node, std::uint32_t>> conditions;
  for (std::uint32_t i = 0; i < ephemerons_.size(); ++i) {
    conditions.insert(conditions.end(),
                      {{ephemerons_[i].first, i}, {ephemerons_[i].second.source, i}});
  }
  std::ranges::sort(conditions);
  graph.reached_by.resize(graph.objects.size());
  std::vector<Node> queue{0};
  const auto follow = [&](const Reference& reference) {
    if (graph.is_reachable(reference.target)) return;
    graph.reached_by[reference.target] = reference;
    queue.push_back(reference.target);
  };
  const auto holds = [&](const std::pair<Node, Reference>& ephemeron) {
    return graph.is_reachable(ephemeron.first) && graph.is_reachable(ephemeron.second.source);
  };
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const Node node = queue[next];
    if (constexpr std::size_t ahead = 8; next + 2 * ahead < queue.size()) {
      __builtin_prefetch(&graph.first_reference[queue[next + 2 * ahead]]);
      __builtin_prefetch(graph.references_of(queue[next + ahead]).data());
    }
    for (const Reference& reference : graph.references_of(node)) follow(reference);
    for (auto each = std::ranges::lower_bound(conditions, std::pair(node, 0U));
         each != conditions.end() && each->first == node; ++each) {
      if (holds(ephemerons_[each->second])) follow(ephemerons_[each->second].second);
    }
  }

  if (!ephemerons_.empty() || queue.size() != graph.objects.size()) {
    auto kept = std::move(graph.references);
    std::erase_if(kept, [&](const Reference& each) {
      return each.source != 0 && !graph.is_reachable(each.source);
    });
    for (const auto& ephemeron : ephemerons_) {
      if (holds(ephemeron)) kept.push_back(ephemeron.second);
    }
    group_by_source(kept, graph);
  }
  return std::move(graph);
}

}  // namespace telltale::analysis::retention

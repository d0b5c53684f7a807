#include "analysis/retention/retainers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "analysis/lifetimes/report.hpp"
#include "analysis/retention/moments.hpp"
#include "base/units.hpp"

namespace telltale::analysis::retention {
namespace {

std::uint64_t reachable_bytes(const Graph& graph) {
  std::uint64_t bytes = 0;
  for (Node node = 1; node < graph.objects.size(); ++node)
    bytes += graph.is_reachable(node) ? graph.objects[node].size : 0;
  return bytes;
}

/// What tells an object again in another graph. A collector may move objects between two snapshots,
/// so there it is the way to the object: its dominator's identity, and the last step.
std::vector<std::uint64_t> identities(const Graph& graph, const Dominators& dominators) {
  std::vector<std::uint64_t> all(graph.objects.size());
  for (const Node node : std::span(dominators.order).subspan(1)) {
    const Reference& step = graph.reached_by[node];
    const std::uint64_t last = step.source == 0
                                   ? std::hash<std::string>()(graph.root_names[step.name])
                               : step.name != 0 ? std::uint64_t{step.name} << 32
                                                : step.slot;
    all[node] = graph.is_snapshot
                    ? (std::rotl(all[dominators.of[node]], 23) + last + 1) * 0x9e3779b97f4a7c15
                    : graph.objects[node].id;
  }
  return all;
}

}  // namespace

Retention::Retention(const trace::Reader& reader, const lifetimes::Survey& survey,
                     const Question& question)
    : names(reader, survey.process) {
  AtEnd end = graph_at_end(reader, survey);
  bytes_at_end = reachable_bytes(end.graph);
  if (!end.graph.is_snapshot) doubts = doubts_about(survey, end.findings);
  graph = std::move(end.graph);
  // A snapshot may hold garbage, so only its own graph says whether it is the larger.
  const bool is_emptied =
      question.at == Question::At::end_unless_emptied && bytes_at_end < end.peak.live / 2;
  if ((question.at == Question::At::peak || is_emptied) &&
      !(graph.is_snapshot && end.peak.time == graph.time)) {
    graph = {};
    graph = graph_at_peak(reader, survey, end.peak);
    is_at_peak = true;
  }
  dominators = find_dominators(graph);
  weights = retained = retained_sizes(graph, dominators);
  counts = dominators.add_up(std::vector<std::uint64_t>(graph.objects.size(), 1));
  --counts[0];
  if (!question.site.empty() || !question.type.empty()) weigh_matching(question);
  if (question.since) {
    const std::optional<Graph> earlier =
        graph_before(reader, survey, std::min(*question.since, graph.time));
    if (!earlier) throw trace::Error("the trace has no snapshot of the heap as early as --from");
    weigh_growth(*earlier);
  }
  list_children();
}

void Retention::weigh_matching(const Question& question) {
  for (const Node node : dominators.order) {
    const lifetimes::Birth birth = graph.objects[node].birth();
    const bool matches = (question.type.empty() || names.type(birth) == question.type) &&
                         (question.site.empty() || names.is_from(birth, question.site));
    weights[node] = matches ? graph.objects[node].size : 0;
  }
  weights = dominators.add_up(std::move(weights));
}

// Objects that share an identity, as a table's unnamed entries do, share what they had before.
void Retention::weigh_growth(const Graph& earlier) {
  since = earlier.time;
  const Dominators before = find_dominators(earlier);
  const std::vector<std::uint64_t> retained_before = retained_sizes(earlier, before);
  const std::vector<std::uint64_t> known_before = identities(earlier, before);
  std::unordered_map<std::uint64_t, std::uint64_t> had;
  for (const Node node : before.order) had[known_before[node]] += retained_before[node];
  const std::vector<std::uint64_t> known = identities(graph, dominators);
  for (const Node node : dominators.order) {
    const auto found = had.find(known[node]);
    const std::uint64_t old = found != had.end() ? std::min(found->second, retained[node]) : 0;
    if (found != had.end()) found->second -= old;
    weights[node] = retained[node] - old;
  }
}

void Retention::list_children() {
  // By node and not in the dominators' order, which is all over memory.
  const auto is_listed = [&](Node node) { return weights[node] != 0 && graph.is_reachable(node); };
  const auto count = static_cast<Node>(graph.objects.size());
  first_child_.assign(count + 1, 0);
  for (Node node = 1; node < count; ++node)
    first_child_[dominators.of[node]] += is_listed(node) ? 1 : 0;
  std::inclusive_scan(first_child_.begin(), first_child_.end(), first_child_.begin());
  children_.resize(first_child_.back());
  for (Node node = 1; node < count; ++node) {
    if (is_listed(node)) children_[--first_child_[dominators.of[node]]] = node;
  }
  for (Node node = 0; node < count; ++node) {
    std::sort(children_.begin() + first_child_[node], children_.begin() + first_child_[node + 1],
              [&](Node a, Node b) { return std::pair(weights[b], a) < std::pair(weights[a], b); });
  }
}

/// As in a list or a tree, whose head says more than any later part.
bool Retention::continues_structure(Node parent, Node child) const {
  const Reference& step = graph.reached_by[child];
  const std::uint32_t type = graph.objects[child].type;
  return parent != 0 && graph.objects[parent].type == type &&
         std::ranges::any_of(graph.references_of(child), [&](const Reference& next) {
           return next.name == step.name && (step.name != 0 || next.slot == step.slot) &&
                  graph.objects[next.target].type == type &&
                  retained[next.target] >= retained[child] / 8;
         });
}

// Weight is passed down to a node's heavy children, for as long as they have half of it.
std::vector<Node> Retention::largest() const {
  constexpr int deepest = 200;
  std::vector<Node> found;
  std::vector<std::pair<Node, int>> waiting;
  std::uint64_t total = 0;
  for (const Node top : children(0)) {
    waiting.emplace_back(top, 0);
    total += weights[top];
  }
  while (!waiting.empty()) {
    const auto [node, depth] = waiting.back();
    waiting.pop_back();
    std::vector<Node> heavy;
    std::uint64_t in_heavy = 0;
    for (const Node child : children(node)) {
      if (weights[child] < std::max(total / 50, weights[node] / 20) || depth == deepest) break;
      if (continues_structure(node, child)) continue;
      heavy.push_back(child);
      in_heavy += weights[child];
    }
    // Many parts of one size are a collection's items.
    const bool are_items = heavy.size() > 4 && 2 * weights[heavy[4]] > weights[heavy[0]];
    if (are_items || 2 * in_heavy < weights[node] || heavy.empty()) {
      found.push_back(node);
      continue;
    }
    for (const Node child : heavy) waiting.emplace_back(child, depth + 1);
  }
  std::ranges::sort(
      found, [&](Node a, Node b) { return std::pair(weights[b], a) < std::pair(weights[a], b); });
  return found;
}

std::string Retention::path(Node node) const {
  constexpr std::size_t shown_at_each_end = 6;
  std::vector<std::pair<Reference, std::size_t>> runs;  // From the end; each with its repeats.
  Reference step = graph.reached_by[node];
  for (; step.source != 0; step = graph.reached_by[step.source]) {
    const bool repeats = !runs.empty() && runs.back().first.name == step.name &&
                         (step.name != 0 || runs.back().first.slot == step.slot);
    repeats ? void(++runs.back().second) : runs.push_back({step, 1});
  }
  std::string text;
  for (std::size_t i = runs.size(); i-- != 0;) {
    if (runs.size() - i > shown_at_each_end && i > shown_at_each_end) {
      text += " ... ";
      i = shown_at_each_end - 1;
    }
    const auto& [last, count] = runs[i];
    const std::string one = names.step(last.slot, last.name);
    text += count == 1 ? one : count == 2 ? one + one : fmt::format("{}{{{}}}", one, count);
  }
  const std::string& root = graph.root_names[step.name];
  if (root != ".") return root + text;
  return text.starts_with('.') ? text.substr(1) : "(globals)" + text;
}

void name_retainer(const trace::Reader& reader, Period window, model::Finding& finding) {
  const auto is_of_graph = [&](const trace::EventType& type) {
    return type.kind == "reference" || type.kind == "snapshot";
  };
  if (finding.kind != "heap_growth" || std::ranges::none_of(reader.types(), is_of_graph)) return;
  for (const lifetimes::Survey& survey :
       lifetimes::survey_heaps(reader, {all_time.from, window.to})) {
    if (survey.process != finding.process || !has_graph(survey)) continue;
    // With nothing earlier to set it against, it is what holds most that is named.
    const bool has_earlier =
        finding.time &&
        (survey.has_graph() ? !survey.start : survey.snapshots.front().begin <= *finding.time);
    const Retention retention(reader, survey, {.since = has_earlier ? finding.time : std::nullopt});
    const std::vector<Node> largest = retention.largest();
    if (largest.empty() || !retention.doubts.empty()) continue;
    const std::string path = retention.path(largest[0]);
    finding.text +=
        fmt::format(" The largest retainer{} is {}, with {}.", has_earlier ? " of what grew" : "",
                    path, format_size(retention.retained[largest[0]]));
    finding.advice =
        "If the program should have reached a steady state, see what adds to that retainer. "
        "`telltale retainers` shows the others.";
    finding.evidence.emplace_back("retainer", path);
  }
}

}  // namespace telltale::analysis::retention

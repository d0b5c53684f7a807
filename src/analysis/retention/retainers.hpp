// Who retains a heap: the objects in which it piles up, and the paths to them.
#pragma once

#include <string>

#include "analysis/lifetimes/names.hpp"
#include "analysis/retention/dominators.hpp"
#include "model/finding.hpp"

namespace telltale::analysis::retention {

struct Question {
  enum class At : std::uint8_t { end_unless_emptied, end, peak };

  At at = At::end_unless_emptied;
  std::optional<trace::Time> since = {};  ///< Weigh what grew since then.
  std::string site = {};  ///< Weigh only the objects of this site, and of this type.
  std::string type = {};
};

class Retention {
 public:
  /// For a survey that `has_graph`. Throws `trace::Error` if there is none as early as `since`.
  Retention(const trace::Reader& reader, const lifetimes::Survey& survey, const Question& question);

  /// Those that a node dominates directly and that have any weight, the heaviest first.
  [[nodiscard]] std::span<const Node> children(Node node) const {
    return {children_.data() + first_child_[node], children_.data() + first_child_[node + 1]};
  }
  /// The heaviest first. None dominates another.
  [[nodiscard]] std::vector<Node> largest() const;
  /// A shortest one, such as `Bus.listeners.shutdown[1]`.
  [[nodiscard]] std::string path(Node node) const;

  lifetimes::Names names;
  Graph graph;
  Dominators dominators;
  std::vector<std::uint64_t> retained;  ///< By node, as are the next two.
  std::vector<std::uint64_t> counts;    ///< Of objects.
  std::vector<std::uint64_t> weights;   ///< `retained`, or the part of it that was asked about.
  bool is_at_peak = false;
  std::uint64_t bytes_at_end = 0;
  std::optional<trace::Time> since;
  std::vector<std::string> doubts;

 private:
  void weigh_growth(const Graph& earlier);
  void weigh_matching(const Question& question);
  void list_children();
  [[nodiscard]] bool continues_structure(Node parent, Node child) const;

  std::vector<Node> children_;
  std::vector<std::uint32_t> first_child_;
};

/// Adds to a finding of growth the path to what holds it, where the trace has one.
void name_retainer(const trace::Reader& reader, Period window, model::Finding& finding);

}  // namespace telltale::analysis::retention

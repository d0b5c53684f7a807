// The objects and references of one process at one moment.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/lifetimes/lifetime.hpp"
#include "base/big_vector.hpp"

namespace telltale::analysis::retention {

/// An index in a graph. Node 0 is no object: its references are the roots.
using Node = std::uint32_t;

struct Object {
  std::uint64_t id = 0;  ///< As in the table `objects`; in a snapshot, its address.
  std::uint64_t size = 0;
  std::uint32_t type = 0;
  std::uint32_t site = 0;
  std::uint32_t stack = 0;

  [[nodiscard]] lifetimes::Birth birth() const {
    return {.type = type, .site = site, .stack = stack};
  }
};

struct Reference {
  Node source = 0;
  Node target = 0;
  lifetimes::Slot slot = 0;
  std::uint32_t name = 0;  ///< A symbol; for a root, its place in `Graph::root_names`.
};

struct Graph {
  BigVector<Object> objects{1};
  /// By source. An ephemeron is one from its holder, if its key is reachable. Unreachable objects
  /// have none.
  BigVector<Reference> references;
  BigVector<std::uint32_t> first_reference;  ///< By node, and then the end.
  /// By node: the last step of a shortest path. Its target is 0 if the node is unreachable.
  BigVector<Reference> reached_by;
  std::vector<std::string> root_names;
  trace::Time time = 0;
  bool is_snapshot = false;

  [[nodiscard]] std::span<const Reference> references_of(Node node) const {
    return {references.data() + first_reference[node],
            references.data() + first_reference[node + 1]};
  }
  [[nodiscard]] bool is_reachable(Node node) const { return reached_by[node].target != 0; }
};

/// Takes objects and references in any order.
class GraphBuilder {
 public:
  /// These throw `trace::Error` past 2^32 of either.
  Node add(const Object& object);
  void add(const Reference& reference, Node key = 0);
  void add_root(Node target, const std::string& name);
  Graph finish(trace::Time time);

  Graph graph;

 private:
  BigVector<Reference> references_;
  std::vector<std::pair<Node, Reference>> ephemerons_;  ///< With their keys.
};

}  // namespace telltale::analysis::retention

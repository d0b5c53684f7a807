#include "analysis/retention/moments.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/lifetimes/shadow_heap.hpp"
#include "domains/reader.hpp"

namespace telltale::analysis::retention {
namespace {

namespace op = lifetimes::op;
using lifetimes::Handle;
using lifetimes::Survey;

/// Stores are preferred, as they give sites and any moment, unless some are missing.
bool replays_stores(const Survey& survey) {
  const bool only_states = survey.start &&
                           survey.count<op::Alloc, op::Store, op::StoreElement>() == 0 &&
                           survey.snapshots.size() == 1;
  return survey.has_graph() && !only_states && (survey.snapshots.empty() || !survey.lacks_events());
}

std::string static_name(const trace::Reader& reader, const Survey& survey, std::uint64_t slot,
                        trace::Time time) {
  const auto label = reader.label(survey.process, slot, time);
  return label ? std::string(*label) : fmt::format("(static {:#x})", slot);
}

Graph graph_of(const trace::Reader& reader, const Survey& survey,
               const lifetimes::ShadowHeap& heap) {
  GraphBuilder builder;
  std::vector<Node> nodes(heap.handle_limit());
  std::vector<Handle> handles{0};
  const auto node_of = [&](Handle handle) {
    if (handle != 0 && nodes[handle] == 0) {
      const lifetimes::Birth& birth = heap.birth(handle);
      nodes[handle] = builder.add(
          Object{id_of(birth, survey), birth.latest_size, birth.type, birth.site, birth.stack});
      handles.push_back(handle);
    }
    return nodes[handle];
  };
  heap.each_root([&](Handle handle, const lifetimes::Root& root) {
    constexpr std::array<const char*, 5> kinds{"(root)", "(stack)", "", "(permanent)",
                                               "(new object)"};
    const bool is_static = root.kind == lifetimes::Root::Kind::static_slot;
    builder.add_root(node_of(handle), is_static
                                          ? static_name(reader, survey, root.slot, heap.now().time)
                                          : kinds.at(static_cast<std::size_t>(root.kind)));
  });
  for (Node node = 1; node < handles.size(); ++node) {
    const Handle handle = handles[node];
    heap.each_reference(handle, [&](lifetimes::Slot slot, Handle target, Handle key) {
      builder.add({node, node_of(target), slot, heap.name_of(handle, slot)}, node_of(key));
    });
  }
  return builder.finish(heap.now().time);
}

Graph graph_of(const trace::Reader& reader, const Survey& survey,
               const lifetimes::Snapshot& snapshot) {
  GraphBuilder builder;
  builder.graph.is_snapshot = true;
  builder.graph.objects.reserve(snapshot.objects + 1);
  const auto each = [&]<class Sort>(const Sort& /*any*/, const auto& visit) {
    domains::Reader<Sort>(reader).each(snapshot.filter(),
                                       [&](const trace::Event& event, const Sort& fields) {
                                         if (snapshot.holds(event)) visit(fields);
                                       });
  };
  {
    lifetimes::AddressMap addresses;
    each(op::SnapshotObject{}, [&](const op::SnapshotObject& object) {
      addresses.exchange(object.address, builder.add(Object{object.address, object.size,
                                                            object.type, object.site}));
    });
    BigVector<Object> in_order;
    if (survey.has_interior) in_order = builder.graph.objects;
    std::ranges::sort(in_order, {}, &Object::id);
    const auto node_at = [&](std::uint64_t address) -> Node {
      if (const Node node = addresses.find(address); node != 0 || in_order.empty()) return node;
      const Object& below = *(std::ranges::upper_bound(in_order, address, {}, &Object::id) - 1);
      return address - below.id < below.size ? addresses.find(below.id) : 0;
    };
    each(op::SnapshotRoot{}, [&](const op::SnapshotRoot& root) {
      std::string name(reader.symbol(survey.process, root.name).value_or(""));
      if (name.empty() && root.sort == TELLTALE_HEAP_STATIC)
        name = static_name(reader, survey, root.slot, snapshot.end);
      if (name.empty()) name = root.sort == TELLTALE_HEAP_ADDED ? "(root)" : "(stack)";
      if (const Node target = node_at(root.target)) builder.add_root(target, name);
    });
    // Targets lie anywhere, so they are looked up some at a time, and their cache misses overlap.
    std::vector<op::SnapshotReference> waiting;
    const auto add_waiting = [&] {
      for (const auto& fields : waiting) addresses.locate_soon(fields.target);
      for (const auto& fields : waiting) {
        const Reference reference{node_at(fields.object), node_at(fields.target), fields.slot,
                                  fields.name};
        const Node key = fields.key != 0 ? node_at(fields.key) : 0;
        if (reference.source != 0 && reference.target != 0 && (key != 0 || fields.key == 0))
          builder.add(reference, key);
      }
      waiting.clear();
    };
    each(op::SnapshotReference{}, [&](const op::SnapshotReference& fields) {
      addresses.prefetch(fields.target);
      waiting.push_back(fields);
      if (waiting.size() == 64) add_waiting();
    });
    add_waiting();
  }
  return builder.finish(snapshot.begin);
}

}  // namespace

bool has_graph(const Survey& survey) { return survey.has_graph() || !survey.snapshots.empty(); }

AtEnd graph_at_end(const trace::Reader& reader, const Survey& survey) {
  if (!replays_stores(survey)) {
    const auto& largest =
        *std::ranges::max_element(survey.snapshots, {}, &lifetimes::Snapshot::bytes);
    return {
        graph_of(reader, survey, survey.snapshots.back()), {0, largest.begin, largest.bytes}, {}};
  }
  lifetimes::LiveSize live(survey.allocated, 1, survey.window.from);
  lifetimes::ShadowHeap heap(survey, live);
  lifetimes::HeapEvents events = survey.read(reader);
  for (auto some = events.next(); !some.empty(); some = events.next()) heap.apply(some);
  Graph graph = graph_of(reader, survey, heap);
  const lifetimes::Findings findings = heap.finish();
  return {std::move(graph), live.peak(), findings};
}

Graph graph_at_peak(const trace::Reader& reader, const Survey& survey,
                    const lifetimes::LivePoint& peak) {
  if (!replays_stores(survey)) {
    return graph_of(reader, survey,
                    *std::ranges::max_element(survey.snapshots, {}, &lifetimes::Snapshot::bytes));
  }
  lifetimes::Observer nobody;
  lifetimes::ShadowHeap heap(survey, nobody);
  lifetimes::HeapEvents events = survey.read(reader);
  for (auto some = events.next(); !some.empty(); some = events.next()) {
    for (const lifetimes::HeapEvent& event : some) {
      heap.apply(event);
      if (peak.allocated != 0 ? heap.now().bytes >= peak.allocated : event.is<op::SnapshotEnd>())
        return graph_of(reader, survey, heap);
    }
  }
  return graph_of(reader, survey, heap);
}

std::optional<Graph> graph_before(const trace::Reader& reader, Survey survey, trace::Time time) {
  survey.window.to = time;
  if (replays_stores(survey)) {
    if (survey.start && survey.start->end >= time) return std::nullopt;
    survey.snapshots.clear();
    return graph_at_end(reader, survey).graph;
  }
  std::erase_if(survey.snapshots,
                [&](const lifetimes::Snapshot& snapshot) { return snapshot.begin > time; });
  return survey.snapshots.empty()
             ? std::nullopt
             : std::optional(graph_of(reader, survey, survey.snapshots.back()));
}

}  // namespace telltale::analysis::retention

#include "report/retainers/tables.hpp"

#include "analysis/lifetimes/names.hpp"
#include "analysis/retention/dominators.hpp"
#include "analysis/retention/moments.hpp"
#include "report/report.hpp"

namespace telltale::report {
namespace {

using analysis::retention::Graph;

template <class Visit>
void each_graph(const Request& request, const Visit& visit) {
  for (const lifetimes::Survey& survey : lifetimes::survey_heaps(request.reader, request.window)) {
    if (!analysis::retention::has_graph(survey)) continue;
    visit(analysis::retention::graph_at_end(request.reader, survey).graph, survey.process);
  }
}

Cell id_or_null(const Graph& graph, analysis::retention::Node node) {
  return node != 0 ? Cell(graph.objects[node].id) : std::nullopt;
}

}  // namespace

TableDefinition retained_table() {
  using enum ColumnType;
  return {
      "retained",
      "One row for each object that is reachable at the end, with all that it keeps alive",
      {{"id", u64},
       {"dominator", u64},
       {"retained", i64},
       {"size", i64},
       {"type", text},
       {"site", text},
       {"_process", i64}},
      [](const Request& request, Rows& rows) {
        each_graph(request, [&](const Graph& graph, trace::ProcessId process) {
          lifetimes::Names names(request.reader, process);
          const auto dominators = find_dominators(graph);
          const std::vector<std::uint64_t> sizes = retained_sizes(graph, dominators);
          for (const auto node : std::span(dominators.order).subspan(1)) {
            const auto& object = graph.objects[node];
            rows.add({object.id, id_or_null(graph, dominators.of[node]), sizes[node], object.size,
                      names.type(object.birth()), names.site(object.birth()), process});
          }
        });
      }};
}

TableDefinition references_table() {
  using enum ColumnType;
  return {"references",
          "One row for each reference among those objects; a root has no source",
          {{"source", u64},
           {"target", u64},
           {"slot", i64},
           {"element", i64},
           {"name", text},
           {"_process", i64}},
          [](const Request& request, Rows& rows) {
            each_graph(request, [&](const Graph& graph, trace::ProcessId process) {
              for (const auto& [source, target, slot, name] : graph.references) {
                const bool is_field = source != 0 && slot < lifetimes::class_slot;
                rows.add({id_or_null(graph, source), graph.objects[target].id,
                          is_field ? Cell(slot) : std::nullopt,
                          slot >= lifetimes::first_element ? Cell(slot - lifetimes::first_element)
                                                           : std::nullopt,
                          source != 0 ? Cell(request.reader.symbol(process, name))
                                      : Cell(graph.root_names[name]),
                          process});
              }
            });
          }};
}

}  // namespace telltale::report

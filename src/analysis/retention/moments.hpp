// Gets a process's graph at a moment: by replaying its stores or, if it has none, from a snapshot.
#pragma once

#include "analysis/lifetimes/live_size.hpp"
#include "analysis/retention/graph.hpp"

namespace telltale::analysis::retention {

/// Whether there is any graph to be had.
bool has_graph(const lifetimes::Survey& survey);

struct AtEnd {
  Graph graph;
  lifetimes::LivePoint peak;
  lifetimes::Findings findings;
};

/// At the end of the survey's window, or of its last snapshot.
AtEnd graph_at_end(const trace::Reader& reader, const lifetimes::Survey& survey);
Graph graph_at_peak(const trace::Reader& reader, const lifetimes::Survey& survey,
                    const lifetimes::LivePoint& peak);
/// Nothing if the trace has none from that early.
std::optional<Graph> graph_before(const trace::Reader& reader, lifetimes::Survey survey,
                                  trace::Time time);

}  // namespace telltale::analysis::retention

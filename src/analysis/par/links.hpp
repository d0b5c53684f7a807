// What messages say about pairs of clocks.
#pragma once

#include "analysis/par/traffic.hpp"

namespace telltale::analysis::par {

/// Something left one process at `sent`, and reached another `delay` later by that one's clock.
struct Crossing {
  Time sent = 0;
  Time delay = 0;
};

/// A straight line keeps below all of a link's crossings if it keeps below their lower convex hull,
/// so no more than that is kept.
struct Link {
  ProcessId from = 0;
  ProcessId to = 0;
  std::vector<Crossing> hull = {};  ///< In order of `sent`.
};

/// From trusted messages, and from collectives that no member can leave before all have come.
std::vector<Link> find_links(const trace::Reader& reader, const Traffic& traffic);

/// For each process, what to add to each of its nanoseconds so that it keeps pace with the root
/// that it is linked to, in either direction.
std::vector<double> find_drifts(std::size_t processes, std::span<const Link> links,
                                std::span<const ProcessId> roots);

}  // namespace telltale::analysis::par

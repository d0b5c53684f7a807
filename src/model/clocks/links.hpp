// What messages say about pairs of clocks.
#pragma once

#include "model/clocks/clocks.hpp"
#include "model/messages/traffic.hpp"

namespace telltale::model {

/// Something left at `sent` by one clock, and arrived `delay` later by another.
struct Crossing {
  Time sent = 0;
  Time delay = 0;
};

/// A straight line keeps below all of a link's crossings if it keeps below their lower convex hull,
/// so no more than that is kept.
struct Link {
  ClockId from = 0;
  ClockId to = 0;
  std::vector<Crossing> hull = {};  ///< In order of `sent`.
};

/// Calls `visit(arrival, sending clock)` for the trusted arrivals at a clock from other clocks.
void each_crossing_to(ClockId to, const Clocks& clocks, const Traffic& traffic, auto visit) {
  for (const StreamId stream : clocks[to].streams) {
    for (const Arrival& arrival : traffic.streams[stream].arrivals) {
      if (arrival.trusted == 0) continue;
      const ClockId from = clocks.of_stream(arrival.sender);
      if (from != to) visit(arrival, from);
    }
  }
}

/// From trusted messages, and from collectives that no member can leave before all have come.
std::vector<Link> find_links(const Clocks& clocks, const Traffic& traffic, Cores cores);

/// For each clock, what to add to each of its nanoseconds so that it keeps pace with the root
/// that it is linked to, in either direction.
std::vector<double> find_drifts(std::size_t clocks, std::span<const Link> links,
                                std::span<const ClockId> roots, Cores cores);

}  // namespace telltale::model

// Where a process stated its whole heap.
#pragma once

#include <vector>

#include "analysis/lifetimes/events.hpp"

namespace telltale::lifetimes {

struct Snapshot {
  trace::StreamId stream = 0;
  trace::Time begin = 0;
  trace::Time end = 0;
  std::uint64_t first_sequence = 0;
  std::uint64_t last_sequence = 0;
  std::uint64_t objects = 0;
  std::uint64_t bytes = 0;

  [[nodiscard]] trace::Filter filter() const {
    return {.streams = {{stream}}, .from = begin, .to = end + 1};
  }
  [[nodiscard]] bool holds(const trace::Event& event) const {
    return event.sequence() > first_sequence && event.sequence() < last_sequence;
  }
};

/// Those of which nothing is missing, and that end before `end`; in order of time.
std::vector<Snapshot> whole_snapshots(const trace::Reader& reader, trace::ProcessId process,
                                      trace::Time end);

}  // namespace telltale::lifetimes

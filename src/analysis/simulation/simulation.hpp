// Replays a heap trace under a collector that the program never had. docs/simulate.md has the
// rules.
#pragma once

#include <string>

#include "analysis/lifetimes/shadow_heap.hpp"
#include "analysis/simulation/collector.hpp"

namespace telltale::analysis::simulation {

struct Sweep {
  const CollectorKind* collector = nullptr;
  std::vector<std::uint64_t> heaps = {};  ///< With neither list, 16 sizes are chosen.
  std::vector<std::uint64_t> nurseries = {};
  Policy policy = {};
  std::vector<std::string> pretenured_sites = {};
};

/// The trace's own collections took `fixed` plus `per_byte` for each byte that survived.
struct TimeFit {
  std::size_t collections = 0;
  double fixed = 0;
  double per_byte = 0;
  double error = 0;  ///< The root mean square of what that leaves, as a share of the mean duration.

  [[nodiscard]] double time_of(const Run& run) const {
    return fixed * static_cast<double>(run.collections) +
           per_byte * static_cast<double>(run.traced_bytes);
  }
};

struct Simulation {
  std::vector<Run> runs;  ///< For each heap in order, each nursery.
  /// The most that was live with the object being allocated. No smaller heap can complete.
  std::uint64_t least_heap = 0;
  lifetimes::Findings findings;
  std::optional<TimeFit> fit;
};

/// Throws `trace::Error` for a pretenured site that has no object.
Simulation simulate(const trace::Reader& reader, const lifetimes::Survey& survey, Sweep sweep,
                    const lifetimes::ProgressReport& progress = {});

/// The size that a sweep varies.
std::uint64_t varied_size(const Run& run, std::span<const Run> sweep);
/// The run past which more memory saves little. Null with fewer than three that complete.
const Run* knee_of(std::span<const Run> runs);

}  // namespace telltale::analysis::simulation

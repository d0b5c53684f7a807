// Tells a thread's stalls from its idle time, with no help from spans.
//
// Most threads have a home: the wait to which they return for more work, such as an event loop's
// epoll_wait. However long they stay there, they are idle. A stall is a long and rare absence from
// home. A thread with no home just computes, and a stall is a long wait in the midst of that.
// docs/explain.md states the thresholds.
#pragma once

#include <optional>
#include <vector>

#include "analysis/threads/evidence.hpp"

namespace telltale::analysis::threads {

constexpr Time shortest_stall = 40'000'000;

struct Rhythm {
  std::optional<WaitId> home;
  std::vector<Period> stalls;  ///< In order.
};

Rhythm rhythm_of(const Evidence& evidence, ThreadId thread);

}  // namespace telltale::analysis::threads

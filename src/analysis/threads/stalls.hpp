// What can be said of threads without spans: where their time went, and what held them up.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "analysis/threads/diagnosis.hpp"

namespace telltale::analysis::threads {

/// Stalls of one process with one cause, in one function.
struct Stalls {
  std::vector<Stretch> stretches;  ///< The longest first. Never empty.
  std::size_t thread_count = 0;
  /// The stretches are whole lives, of which the cause took a great part in many short waits.
  bool chronic = false;
  bool unfinished = false;        ///< The longest was still going on when its thread was last seen.
  std::optional<Wait> home = {};  ///< Where that thread usually waits.
  Breakdown breakdown = {};
  Diagnosis diagnosis = {};
  Time cost = 0;  ///< For how long any thread was held up.
};

/// Those that overlap the window. What pauses, finalizers, the recorder or, for each process,
/// `explained` account for is left out.
std::vector<Stalls> find_stalls(const Evidence& evidence, Period window,
                                const std::map<trace::ProcessId, std::vector<Period>>& explained);

struct ThreadTime {
  ThreadId thread = 0;
  Times times;
  Place running_in = {};
  std::optional<Activity> waiting = {};  ///< Of its greatest cause of being blocked.
};

/// The watched threads, the most active first. Only the first `named` are given places.
std::vector<ThreadTime> time_by_thread(const Evidence& evidence, Period window, std::size_t named);

}  // namespace telltale::analysis::threads

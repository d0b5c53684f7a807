// From a breakdown to a cause, the place in the code, and who else had a hand in it.
#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/threads/evidence.hpp"

namespace telltale::analysis::threads {

/// The part of a breakdown that one cause accounts for.
struct Activity {
  Cause cause = Cause::unknown;
  Time time = 0;
  /// What the thread was in for most of that. For `io` and `page_faults` it may be `running`.
  State state = State::blocked;
  Place place = {};
  StackRef stack = {};  ///< The commonest of its waits'.
  std::string_view call = {};
  std::string_view file = {};
  std::string_view pause_cause = {};
};

/// A thread that another waited for, and what it did meanwhile.
struct Culprit {
  ThreadId thread = 0;
  Activity activity;
};

/// The watched threads that ran while one waited for a processor.
struct Rivals {
  std::size_t count = 0;
  ThreadId busiest = 0;
  bool in_other_processes = false;  ///< All of them.
};

struct Diagnosis {
  Activity main;
  std::optional<Activity> second = {};  ///< Another cause, if it has a fair part.
  /// A lock's holder, the holder of a lock that it waited for, and so on. For a suspended fiber,
  /// the thread that took it up again.
  std::vector<Culprit> culprits = {};
  bool deadlock = false;  ///< The last culprit waited for an earlier one, or for the victim.
  Rivals rivals = {};
};

/// The cause that adds most to a period of `slow`, beyond what it takes in one of `usual`. It is
/// `unknown` unless the evidence singles one out.
Cause main_cause(const Breakdown& slow, const Breakdown& usual = {});

/// What tells apart periods with one cause: the function that waited longest. Empty for a cause
/// that is no wait, as samples are too few to tell short bursts of running apart.
std::string_view waiting_function(const Evidence& evidence, Cause cause,
                                  const Breakdown& breakdown);

Activity activity_of(const Evidence& evidence, Cause cause, const Breakdown& slow,
                     const Breakdown& usual = {});

/// By the innermost function of the program's own, the greatest first. Running time is shared out
/// by the samples, and time with no stack is left out.
std::vector<std::pair<std::string_view, Time>> time_by_function(const Evidence& evidence,
                                                                const Breakdown& breakdown);

/// `victim` is the thread that the breakdown is of, or one of them.
Diagnosis diagnose(const Evidence& evidence, Cause cause, ThreadId victim, const Breakdown& slow,
                   const Breakdown& usual = {});

}  // namespace telltale::analysis::threads

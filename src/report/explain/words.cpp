#include "report/explain/words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/units.hpp"

namespace telltale::report::explain {
namespace {

using threads::Activity;
using threads::Breakdown;
using threads::Cause;
using threads::State;

constexpr std::size_t longest_name = 72;

std::string frame_words(const model::Frame& frame) {
  model::Frame shortened = frame;
  shortened.function = clipped(frame.function, longest_name);
  return shortened.text();
}

std::string function_words(const threads::Place& place) {
  return place.empty() ? "" : clipped(place.front()->function, longest_name);
}

/// " in parse", or nothing.
std::string in_function(const threads::Place& place) {
  return place.empty() ? "" : " in " + function_words(place);
}

/// As many callers as make a short sentence. `main` calls everything.
std::string callers_sentence(const threads::Place& place, bool others_were_named) {
  constexpr std::size_t room = 80;
  std::string callers;
  for (std::size_t i = 1; i < place.size() && callers.size() < room; ++i) {
    if (place[i]->function == "main" && i == 1) break;
    callers += (i == 1 ? "" : " < ") + clipped(place[i]->function, longest_name);
  }
  if (callers.empty()) return {};
  return fmt::format(" {} from {}.",
                     others_were_named ? function_words(place) + " was called" : "Called", callers);
}

std::string call_words(const Activity& activity) {
  std::string words = activity.call.empty() ? "" : fmt::format(" in {}", activity.call);
  if (activity.file.empty()) return words;
  const bool is_path = activity.file.find('/') != std::string_view::npos;
  return fmt::format("{} on {}{}", words, is_path ? "" : "a ",
                     clipped(activity.file, longest_name));
}

double each_period(const Breakdown& breakdown, double amount) {
  return amount / static_cast<double>(std::max<std::uint64_t>(1, breakdown.count));
}

/// `doing`, with the amounts that the breakdown has.
std::string doing_in_full(const Explained& explained, const Activity& activity) {
  const Breakdown& breakdown = explained.breakdown;
  const char* const each = breakdown.count > 1 ? " each" : "";
  if (activity.cause == Cause::page_faults && activity.state == State::running) {
    return fmt::format("taking about {} page faults{}",
                       format_count(std::llround(each_period(breakdown, breakdown.faults))), each);
  }
  if (activity.cause == Cause::io && breakdown.copying > activity.time / 10) {
    const bool writes = breakdown.written >= breakdown.read;
    return fmt::format(
        "{} roughly {}{}{}", writes ? "writing" : "reading",
        format_size(each_period(breakdown, writes ? breakdown.written : breakdown.read)), each,
        activity.call.empty() ? "" : " and blocked" + call_words(activity));
  }
  if (activity.cause == Cause::cpu && breakdown.in_kernel > activity.time / 2) {
    return "running, mostly in the kernel";
  }
  return doing(explained.evidence, activity);
}

std::string culprits_words(const Explained& explained) {
  std::string words;
  const threads::Diagnosis& diagnosis = explained.diagnosis;
  for (const threads::Culprit& culprit : diagnosis.culprits) {
    const bool carries = diagnosis.main.cause != Cause::lock && words.empty();
    const Activity& activity = culprit.activity;
    const bool is_placed = activity.cause != Cause::run_queue && activity.cause != Cause::throttled;
    const std::string place = is_placed ? in_function(activity.place) : "";
    const bool reads_on = activity.cause == Cause::cpu || activity.state == State::sleep;
    const std::string what = doing(explained.evidence, activity);
    const std::string thread = thread_words(explained.evidence, culprit.thread);
    words += carries ? ", until " + thread + " took it up" : " held by " + thread;
    if (activity.cause == Cause::unknown) break;
    words += carries ? "; that thread was" : ", which was";
    words += reads_on || place.empty() ? fmt::format(" {}{}", what, place)
                                       : fmt::format("{}, {}", place, what);
  }
  if (diagnosis.deadlock) {
    words += diagnosis.culprits.empty() ? " that it held itself" : " that one of these held";
  }
  return words;
}

std::string rivals_sentence(const Explained& explained) {
  const threads::Rivals& rivals = explained.diagnosis.rivals;
  if (explained.diagnosis.main.cause != Cause::run_queue) return {};
  if (rivals.count == 0) return " The threads that were watched do not account for that.";
  const model::Thread& busiest = explained.evidence.threads()[rivals.busiest];
  const std::string name =
      rivals.in_other_processes
          ? fmt::format("{} of pid {}", thread_words(explained.evidence, rivals.busiest),
                        explained.evidence.reader().processes()[busiest.process].pid)
          : thread_words(explained.evidence, rivals.busiest);
  if (rivals.count == 1) return fmt::format(" Meanwhile {} ran.", name);
  return fmt::format(" Meanwhile {} other threads ran, above all {}.", rivals.count, name);
}

Time unexplained_in(const Breakdown& breakdown) {
  return breakdown.blurred + breakdown.states.unwatched + breakdown.states[State::blocked];
}

std::string account_of_unknown(const Explained& explained, std::string_view who) {
  const Breakdown& breakdown = explained.breakdown;
  const Activity& main = explained.diagnosis.main;
  const auto share = [&](Time time) { return percent(breakdown.share(time)); };
  const Time most = std::max({breakdown.suspended, breakdown.blurred, breakdown.states.unwatched,
                              breakdown.states[State::blocked], breakdown.states[State::kernel]});
  if (most < breakdown.total / 4) return "No one cause accounts for that.";
  if (most == breakdown.suspended) {
    return fmt::format("{} spent {} of that suspended, on no thread{}.", who, share(most),
                       culprits_words(explained));
  }
  if (most == breakdown.states.unwatched) {
    return fmt::format("Why is unexplained: for {} of that the thread was not watched.",
                       share(most));
  }
  if (most == breakdown.blurred) {
    return fmt::format("Why is unexplained: {} of that fell between the watcher's looks.",
                       share(most));
  }
  if (most == breakdown.states[State::blocked]) {
    return fmt::format("{} spent {} of that blocked, in waits that were not seen.", who,
                       share(most));
  }
  return fmt::format("{} spent {} of that{}, {}.", who, share(most), in_function(main.place),
                     doing(explained.evidence, main));
}

std::string stack_words(const threads::Place& place) {
  std::string words;
  for (const model::Frame* frame : place) words += (words.empty() ? "" : " < ") + frame->text();
  return words;
}

std::string lock_advice(const Explained& explained) {
  const threads::Diagnosis& diagnosis = explained.diagnosis;
  if (diagnosis.deadlock) return "These threads wait for each other: take the locks in one order.";
  if (diagnosis.culprits.empty()) {
    return "Find who ends this wait: `explain --from --to` shows what the other threads did then.";
  }
  const Activity& holder = diagnosis.culprits.front().activity;
  if (holder.cause == Cause::run_queue || holder.cause == Cause::throttled) {
    return "The holder had no processor: run fewer threads, or give it a higher priority.";
  }
  return fmt::format("Move {} out of the lock, or split the lock.",
                     holder.place.empty() ? "the holder's slow work"
                                          : "the slow part of " + function_words(holder.place));
}

}  // namespace

std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

std::string clipped(std::string_view name, std::size_t most) {
  if (name.size() <= most) return std::string(name);
  std::size_t end = most - 1;
  while (end > 0 && (static_cast<unsigned char>(name[end]) & 0xc0) == 0x80) --end;
  return std::string(name.substr(0, end)) + "…";
}

std::string thread_words(const threads::Evidence& evidence, threads::ThreadId thread) {
  const model::Thread& own = evidence.threads()[thread];
  return fmt::format("{} \"{}\"", evidence.follows(thread) ? "fiber" : "thread",
                     clipped(own.label, longest_name));
}

std::string doing(const threads::Evidence& evidence, const Activity& activity) {
  if (activity.cause == Cause::pause) {
    return activity.pause_cause.empty() ? "paused by the collector or allocator"
                                        : fmt::format("paused by the collector or allocator ({})",
                                                      clipped(activity.pause_cause, longest_name));
  }
  switch (activity.state) {
    case State::running:
      return activity.cause == Cause::io            ? "reading or writing"
             : activity.cause == Cause::page_faults ? "taking page faults"
                                                    : "running";
    case State::run_queue:
      return "runnable, but waiting for a processor";
    case State::throttled:
      return "throttled by the cgroup's CPU quota";
    case State::lock:
      if (!activity.file.empty() || activity.call == "flock" || activity.call == "fcntl") {
        return "waiting for a file lock" + call_words(activity);
      }
      return calls_library(evidence.symbolizer(), activity.stack, {"rwlock"})
                 ? "waiting for a read-write lock"
                 : "waiting for a mutex";
    case State::condition:
      return "waiting on a condition, semaphore or lock";
    case State::poll:
      return "waiting for input" + call_words(activity);
    case State::sleep:
      return "asleep";
    case State::page_fault:
      return "waiting for page faults to be served";
    case State::stopped:
      return "stopped by a signal such as SIGSTOP, a debugger or a freezer";
    case State::child:
      return "waiting for a child process";
    case State::signal:
      return "waiting for a signal";
    case State::io:
    case State::kernel:
    case State::blocked:
      break;
  }
  return "blocked" + call_words(activity);
}

std::string account(const Explained& explained, std::string_view who) {
  const Breakdown& breakdown = explained.breakdown;
  const Activity& main = explained.diagnosis.main;
  if (main.cause == Cause::unknown) return account_of_unknown(explained, who);

  // What is done to a thread from outside has nothing to do with where it was.
  const auto is_placed = [](const Activity& activity) {
    return !activity.place.empty() && activity.cause != Cause::run_queue &&
           activity.cause != Cause::stopped;
  };
  std::string words =
      fmt::format("{} spent {} of that {}{}{}.", who, percent(breakdown.share(main.time)),
                  is_placed(main) ? fmt::format("in {}, ", frame_words(*main.place.front())) : "",
                  doing_in_full(explained, main), culprits_words(explained));
  if (is_placed(main)) words += callers_sentence(main.place, !explained.diagnosis.culprits.empty());
  words += rivals_sentence(explained);
  if (const auto& second = explained.diagnosis.second) {
    words += fmt::format(" Another {} was spent {}{}.", percent(breakdown.share(second->time)),
                         is_placed(*second) ? "in " + function_words(second->place) + ", " : "",
                         doing_in_full(explained, *second));
  }
  if (unexplained_in(breakdown) >= breakdown.total / 10) {
    words +=
        fmt::format(" {} is unexplained.", percent(breakdown.share(unexplained_in(breakdown))));
  }
  return words;
}

std::string advice(const Explained& explained) {
  const Activity& main = explained.diagnosis.main;
  const std::string function = main.place.empty() ? "this code" : function_words(main.place);
  switch (main.cause) {
    case Cause::cpu:
      if (main.place.empty()) {
        return "No stack was sampled there. Record with samples, or put spans around its steps.";
      }
      return fmt::format(
          "Find which inputs make {} slow, and bound that work or move it off this path. `telltale "
          "profile --folded` gives a flame graph.",
          function);
    case Cause::lock:
      return lock_advice(explained);
    case Cause::io:
      if (main.state == State::child) return "Run the child without waiting for it here.";
      if (main.state == State::running || main.file.starts_with('/')) {
        return fmt::format("Hand the I/O of {} to another thread, or do it in smaller pieces.",
                           function);
      }
      return "The delay is at the other end: record that program too, or stop waiting for it here.";
    case Cause::sleep:
      return fmt::format("Take the sleep out of {}, or wait for the event itself.", function);
    case Cause::run_queue:
      return "Run less beside it, widen its CPU affinity or raise its priority.";
    case Cause::throttled:
      return "Raise the quota (cpu.max, or the container's CPU limit), or run fewer threads at "
             "once.";
    case Cause::page_faults:
      return main.state == State::running
                 ? "Reuse the memory instead of mapping it afresh, or touch it beforehand."
                 : "Read the file beforehand, lock it in memory, or check for swapping.";
    case Cause::stopped:
      return "Find what stops the process: job control, a debugger, a sampling profiler or a "
             "container's pause.";
    case Cause::pause:
      return "`telltale gc` says what these pauses did. Collect between requests, or allocate "
             "less.";
    case Cause::unknown:
      break;
  }
  const Breakdown& breakdown = explained.breakdown;
  if (breakdown.suspended > breakdown.total / 2) {
    return "Look at what the fiber awaits, and at other fibers that keep its thread for long.";
  }
  return breakdown.states.unwatched > breakdown.total / 2
             ? "Run it under `telltale record`, which watches threads."
             : "Put spans around its steps, to narrow it down.";
}

void add_facts(const Explained& explained, std::vector<model::Fact>& facts) {
  const Breakdown& breakdown = explained.breakdown;
  const threads::Diagnosis& diagnosis = explained.diagnosis;
  const auto add_text = [&](const char* name, std::string_view text) {
    if (!text.empty()) facts.emplace_back(name, text);
  };
  facts.emplace_back("examined", breakdown.count);
  facts.emplace_back("examined_ns", breakdown.total);
  for (std::size_t i = 0; i < threads::cause_count; ++i) {
    const auto cause = static_cast<Cause>(i);
    if (const Time time = breakdown.time_of(cause); time > 0 || cause == Cause::unknown) {
      facts.emplace_back(fmt::format("{}_ns", name_of(cause)), time);
    }
  }
  if (!diagnosis.main.place.empty()) add_text("function", diagnosis.main.place.front()->function);
  add_text("stack", stack_words(diagnosis.main.place));
  add_text("call", diagnosis.main.call);
  add_text("path", diagnosis.main.file);
  if (diagnosis.main.cause == Cause::page_faults) {
    facts.emplace_back("faults", std::llround(breakdown.faults));
  }
  if (diagnosis.main.cause == Cause::lock && !diagnosis.culprits.empty()) {
    const threads::Culprit& holder = diagnosis.culprits.front();
    add_text("holder", explained.evidence.threads()[holder.thread].label);
    add_text("holder_cause", name_of(holder.activity.cause));
    add_text("holder_stack", stack_words(holder.activity.place));
  }
}

}  // namespace telltale::report::explain

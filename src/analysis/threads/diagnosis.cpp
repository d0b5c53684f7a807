#include "analysis/threads/diagnosis.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>

#include "domains/standard.hpp"

namespace telltale::analysis::threads {
namespace {

template <class Map>
auto largest_key(const Map& amounts) {
  return std::ranges::max_element(amounts, {}, [](const auto& entry) { return entry.second; })
      ->first;
}

/// What the cause adds to one slow period.
double added_by(Cause cause, const Breakdown& slow, const Breakdown& usual) {
  return slow.mean(slow.time_of(cause)) - usual.mean(usual.time_of(cause));
}

StackWeights beyond_usual(StackWeights Breakdown::*list, const Breakdown& slow,
                          const Breakdown& usual) {
  StackWeights weights = slow.*list;
  for (const auto& [stack, weight] : usual.*list) {
    weights[stack] -= weight * static_cast<double>(slow.count) / static_cast<double>(usual.count);
  }
  return weights;
}

/// The waits of a cause, with the time that each adds. Empty if there are none.
std::map<WaitId, double> waits_of(const Evidence& evidence, Cause cause, const Breakdown& slow,
                                  const Breakdown& usual) {
  std::map<WaitId, double> waits;
  for (const auto& [id, time] : slow.waits) {
    if (cause_of(evidence.timelines().wait(id).state) != cause) continue;
    const auto as_usual = usual.waits.find(id);
    const double discount = as_usual == usual.waits.end() ? 0 : usual.mean(as_usual->second);
    waits[id] = std::max(1.0, slow.mean(time) - discount);
  }
  return waits;
}

void describe_wait(const Evidence& evidence, const std::map<WaitId, double>& waits,
                   Activity& activity) {
  std::map<State, double> states;
  for (const auto& [id, time] : waits) states[evidence.timelines().wait(id).state] += time;
  activity.state = largest_key(states);

  StackWeights stacks;
  std::map<std::pair<std::string_view, std::string_view>, double> calls;
  for (const auto& [id, time] : waits) {
    const Wait& wait = evidence.timelines().wait(id);
    if (wait.state != activity.state) continue;
    stacks[{wait.process, wait.stack}] += time;
    calls[{domains::symbol_text(evidence.reader(), wait.process, wait.call),
           domains::symbol_text(evidence.reader(), wait.process, wait.file)}] += time;
  }
  activity.place = place_of(evidence.symbolizer(), stacks);
  activity.stack = largest_key(stacks);
  std::tie(activity.call, activity.file) = largest_key(calls);
}

/// The one thread that has most of the stretches' time, and what it did in its own.
std::optional<std::pair<ThreadId, Breakdown>> examine_chief(const Evidence& evidence,
                                                            const std::vector<Stretch>& stretches) {
  if (stretches.empty()) return std::nullopt;
  std::map<ThreadId, Time> times;
  for (const Stretch& each : stretches) accumulate(times[each.thread], each.period.length());
  std::pair<ThreadId, Breakdown> chief{largest_key(times), {}};
  for (const Stretch& each : stretches) {
    if (each.thread == chief.first) chief.second.add(evidence.examine(each));
  }
  return chief;
}

std::vector<Stretch> holders_in(const Breakdown& breakdown) {
  std::vector<Stretch> all;
  Time held = 0;
  for (const auto& [wait, stretches] : breakdown.holders) {
    all.insert(all.end(), stretches.begin(), stretches.end());
    held += breakdown.waits.at(wait);
  }
  // A brief wait for a mutex is not to explain a long one for a condition.
  if (held < breakdown.time_of(Cause::lock) / 3) all.clear();
  return all;
}

void follow_culprits(const Evidence& evidence, ThreadId victim, std::vector<Stretch> stretches,
                     Diagnosis& diagnosis) {
  constexpr std::size_t longest_chain = 3;
  while (const auto chief = examine_chief(evidence, stretches)) {
    const auto& [thread, meanwhile] = *chief;
    diagnosis.deadlock =
        thread == victim || std::ranges::count(diagnosis.culprits, thread, &Culprit::thread) != 0;
    if (diagnosis.deadlock || diagnosis.culprits.size() == longest_chain) return;
    const Cause cause = main_cause(meanwhile);
    diagnosis.culprits.push_back({thread, activity_of(evidence, cause, meanwhile)});
    if (cause != Cause::lock) return;
    stretches = holders_in(meanwhile);
  }
}

Rivals find_rivals(const Evidence& evidence, const std::vector<Stretch>& starved) {
  const std::vector<model::Thread>& threads = evidence.threads().all();
  std::map<ThreadId, double> ran;
  double waited = 0;
  for (const Stretch& stretch : starved) {
    waited += static_cast<double>(stretch.period.length());
    for (ThreadId other = 0; other < threads.size(); ++other) {
      if (other == stretch.thread || threads[other].end <= stretch.period.from ||
          threads[other].start >= stretch.period.to) {
        continue;
      }
      const Time running = evidence.timelines().divide(other, stretch.period)[State::running];
      if (running > stretch.period.length() / 10) ran[other] += static_cast<double>(running);
    }
  }
  double all_ran = 0;
  for (const auto& [thread, time] : ran) all_ran += time;
  if (ran.empty() || all_ran < waited / 2) return {};
  const trace::ProcessId process = threads[starved.front().thread].process;
  return {ran.size(), largest_key(ran), std::ranges::none_of(ran, [&](const auto& rival) {
            return threads[rival.first].process == process;
          })};
}

}  // namespace

Cause main_cause(const Breakdown& slow, const Breakdown& usual) {
  Cause best = Cause::cpu;
  const auto added = [&](Cause cause) { return added_by(cause, slow, usual); };
  for (std::size_t i = 0; i < cause_count; ++i) {
    const auto cause = static_cast<Cause>(i);
    if (cause != Cause::unknown && cause != Cause::run_queue && added(cause) > added(best)) {
      best = cause;
    }
  }
  // On a busy machine all work queues in proportion, so much extra work is still the cause.
  constexpr double much_work = 15e6;
  const bool is_work =
      added(best) >= much_work && slow.states[State::running] >= slow.time_of(best) / 2;
  if (added(Cause::run_queue) > added(best) * (is_work ? 2.5 : 1)) {
    best = Cause::run_queue;
  }
  // Blurred time is like the time around it. The rest of what is unknown may be anything.
  const double unknown = slow.mean(slow.time_of(Cause::unknown) - slow.blurred) -
                         usual.mean(usual.time_of(Cause::unknown) - usual.blurred);
  const double excess = slow.mean(slow.total) - usual.mean(usual.total);
  return added(best) > std::max({0.0, unknown, excess / 5}) ? best : Cause::unknown;
}

std::string_view waiting_function(const Evidence& evidence, Cause cause,
                                  const Breakdown& breakdown) {
  if (cause != Cause::lock && cause != Cause::io && cause != Cause::sleep) return {};
  const std::map<WaitId, double> waits = waits_of(evidence, cause, breakdown, {});
  if (waits.empty()) return {};
  const Wait& wait = evidence.timelines().wait(largest_key(waits));
  const model::Frame* caller = evidence.symbolizer().caller(wait.process, wait.stack);
  return caller == nullptr ? std::string_view() : caller->function;
}

Activity activity_of(const Evidence& evidence, Cause cause, const Breakdown& slow,
                     const Breakdown& usual) {
  Activity activity{cause, slow.time_of(cause)};
  const std::map<WaitId, double> waits = waits_of(evidence, cause, slow, usual);
  if (!waits.empty()) describe_wait(evidence, waits, activity);
  const auto place_in = [&](StackWeights Breakdown::*list) {
    return place_of(evidence.symbolizer(), beyond_usual(list, slow, usual));
  };
  switch (cause) {
    case Cause::cpu:
    case Cause::run_queue:
    case Cause::throttled:
      activity.state = cause == Cause::cpu         ? State::running
                       : cause == Cause::run_queue ? State::run_queue
                                                   : State::throttled;
      activity.place = place_in(&Breakdown::samples);
      break;
    case Cause::io:
      if (slow.copying > activity.time / 2) activity.state = State::running;
      if (activity.place.empty() && activity.state == State::running) {
        activity.place = place_in(&Breakdown::samples);
      }
      break;
    case Cause::page_faults:
      if (slow.faulting > activity.time / 2) activity.state = State::running;
      if (activity.state == State::running || activity.place.empty()) {
        activity.place = place_in(&Breakdown::fault_samples);
      }
      break;
    case Cause::pause:
      if (!slow.pauses.empty()) activity.pause_cause = largest_key(slow.pauses);
      break;
    default:
      break;
  }
  return activity;
}

std::vector<std::pair<std::string_view, Time>> time_by_function(const Evidence& evidence,
                                                                const Breakdown& breakdown) {
  std::map<std::string_view, Time> times;
  const auto add = [&](StackRef stack, Time time) {
    const model::Frame* caller = evidence.symbolizer().caller(stack.process, stack.stack);
    if (caller != nullptr) times[caller->function] += time;
  };
  for (const auto& [id, time] : breakdown.waits) {
    add({evidence.timelines().wait(id).process, evidence.timelines().wait(id).stack}, time);
  }
  const auto share_out = [&](const StackWeights& weights, Time time) {
    double all = 0;
    for (const auto& [stack, weight] : weights) all += weight;
    for (const auto& [stack, weight] : weights) {
      if (weight > 0) add(stack, static_cast<Time>(static_cast<double>(time) * weight / all));
    }
  };
  double sampled = 0;
  for (const auto& [stack, weight] : breakdown.samples) sampled += weight;
  const Time sampleable = breakdown.states[State::running] - breakdown.faulting;
  share_out(breakdown.samples, static_cast<Time>(std::min<double>(sampled, sampleable)));
  share_out(breakdown.fault_samples, breakdown.faulting);

  std::vector<std::pair<std::string_view, Time>> ranked(times.begin(), times.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& each) { return each.second; });
  return ranked;
}

Diagnosis diagnose(const Evidence& evidence, Cause cause, ThreadId victim, const Breakdown& slow,
                   const Breakdown& usual) {
  Diagnosis diagnosis{activity_of(evidence, cause, slow, usual)};
  double most = (slow.mean(slow.total) - usual.mean(usual.total)) / 7;
  for (std::size_t i = 0; i < cause_count; ++i) {
    const auto other = static_cast<Cause>(i);
    if (other == cause || other == Cause::unknown || added_by(other, slow, usual) <= most) continue;
    most = added_by(other, slow, usual);
    diagnosis.second = activity_of(evidence, other, slow, usual);
  }
  if (cause == Cause::lock) follow_culprits(evidence, victim, holders_in(slow), diagnosis);
  if (cause == Cause::unknown && slow.suspended > slow.total / 2) {
    follow_culprits(evidence, victim, slow.carriers, diagnosis);
  }
  if (cause == Cause::run_queue) diagnosis.rivals = find_rivals(evidence, slow.starved);
  return diagnosis;
}

}  // namespace telltale::analysis::threads

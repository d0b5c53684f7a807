#include "analysis/threads/stalls.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <span>
#include <string_view>
#include <tuple>

#include "analysis/threads/rhythm.hpp"

namespace telltale::analysis::threads {
namespace {

using StallKey = std::tuple<trace::ProcessId, Cause, std::string_view>;
using PeriodsByProcess = std::map<trace::ProcessId, std::vector<Period>>;

Period watched_life(const Evidence& evidence, ThreadId thread, Period window) {
  const std::vector<Slice>& slices = evidence.timelines().of(thread).slices;
  if (slices.empty()) return {};
  return overlap({slices.front().period.from, slices.back().period.to}, window);
}

/// Adds the spans of which `gc` has its own findings.
void add_others_concerns(const trace::Reader& reader, PeriodsByProcess& periods) {
  std::vector<trace::TypeId> types = reader.find_types("gc.finalizers");
  for (const trace::TypeId type : reader.find_types("telltale.stall")) types.push_back(type);
  if (types.empty()) return;
  trace::BatchCursor cursor = reader.batches({.types = types, .fields = 0, .sequences = false});
  while (const trace::Batch* batch = cursor.next()) {
    for (trace::Event event{batch, 0}; event.row < batch->size; ++event.row) {
      periods[batch->process].push_back(bounded_period(event));
    }
  }
}

/// The cause, if any, that took a great part of an active thread's life.
std::optional<Cause> chronic_cause(const Times& times) {
  constexpr Time worth_telling = 200'000'000;
  const Time life = times.watched();
  if (times[State::running] < life / 50) return std::nullopt;
  if (times[State::throttled] >= std::max(worth_telling, life / 5)) return Cause::throttled;
  if (times[State::lock] >= std::max(worth_telling, life / 3)) return Cause::lock;
  if (times[State::run_queue] >= std::max(worth_telling, life / 2)) return Cause::run_queue;
  return std::nullopt;
}

void complete(const Evidence& evidence, Cause cause, Stalls& stalls) {
  std::ranges::stable_sort(stalls.stretches, std::greater(),
                           [](const Stretch& stretch) { return stretch.period.length(); });
  const Stretch& longest = stalls.stretches.front();
  std::set<ThreadId> held_up;
  std::vector<Period> periods;
  for (const Stretch& stretch : stalls.stretches) {
    held_up.insert(stretch.thread);
    periods.push_back(stretch.period);
  }
  stalls.thread_count = held_up.size();
  stalls.diagnosis = diagnose(evidence, cause, longest.thread, stalls.breakdown);
  stalls.cost = Periods(std::move(periods)).total();
  if (stalls.chronic) {
    stalls.cost = static_cast<Time>(static_cast<double>(stalls.cost) *
                                    stalls.breakdown.share(stalls.diagnosis.main.time));
  } else {
    const Slice& last = evidence.timelines().of(longest.thread).slices.back();
    stalls.unfinished = longest.period.to == last.period.to &&
                        (cause == Cause::cpu || last.blocked() == last.period.length());
  }
}

}  // namespace

std::vector<Stalls> find_stalls(const Evidence& evidence, Period window,
                                const PeriodsByProcess& explained) {
  if (!evidence.timelines().any()) return {};
  PeriodsByProcess accounted = explained;
  add_others_concerns(evidence.reader(), accounted);
  std::map<trace::ProcessId, Periods> known;
  for (auto& [process, periods] : accounted) known[process] = Periods(std::move(periods));

  std::map<StallKey, Stalls> acute;
  std::map<StallKey, Stalls> chronic;
  std::map<ThreadId, WaitId> homes;
  for (ThreadId thread = 0; thread < evidence.threads().all().size(); ++thread) {
    const Period life = watched_life(evidence, thread, window);
    if (life.length() == 0) continue;
    const trace::ProcessId process = evidence.threads()[thread].process;
    const Rhythm rhythm = rhythm_of(evidence, thread);
    if (rhythm.home) homes[thread] = *rhythm.home;
    const std::optional<Cause> lifelong = chronic_cause(evidence.timelines().divide(thread, life));
    std::map<Cause, Time> told;
    for (const Period& period : rhythm.stalls) {
      // Its edges are known only to a look or two.
      if (overlap(period, life).length() <= std::min(shortest_stall / 4, life.length() / 2))
        continue;
      if (known[process].covered(period) > period.length() / 2) continue;
      const Breakdown breakdown = evidence.examine({thread, period});
      const Cause cause = main_cause(breakdown);
      if (cause == Cause::pause || (cause == Cause::run_queue && cause == lifelong)) continue;
      Stalls& stalls = acute[{process, cause, waiting_function(evidence, cause, breakdown)}];
      stalls.stretches.push_back({thread, period});
      stalls.breakdown.add(breakdown);
      told[cause] += breakdown.time_of(cause);
    }

    if (!lifelong) continue;
    const Breakdown breakdown = evidence.examine({thread, life});
    if (told[*lifelong] + known[process].covered(life) > breakdown.time_of(*lifelong) / 2) continue;
    Stalls& stalls = chronic[{process, *lifelong, {}}];
    stalls.chronic = true;
    stalls.stretches.push_back({thread, life});
    stalls.breakdown.add(breakdown);
  }

  std::vector<Stalls> all;
  for (auto* sort : {&acute, &chronic}) {
    for (auto& [key, stalls] : *sort) {
      complete(evidence, std::get<Cause>(key), stalls);
      const auto home = homes.find(stalls.stretches.front().thread);
      if (home != homes.end()) stalls.home = evidence.timelines().wait(home->second);
      all.push_back(std::move(stalls));
    }
  }
  std::ranges::stable_sort(all, std::greater(), &Stalls::cost);
  return all;
}

std::vector<ThreadTime> time_by_thread(const Evidence& evidence, Period window, std::size_t named) {
  std::vector<ThreadTime> all;
  for (ThreadId thread = 0; thread < evidence.threads().all().size(); ++thread) {
    const Period life = watched_life(evidence, thread, window);
    if (life.length() > 0) all.push_back({thread, evidence.timelines().divide(thread, life)});
  }
  std::ranges::stable_sort(all, std::greater(), [](const ThreadTime& each) {
    return each.times.watched() - each.times.blocked() + each.times[State::lock];
  });
  for (ThreadTime& each : std::span(all).first(std::min(named, all.size()))) {
    const Breakdown breakdown =
        evidence.examine({each.thread, watched_life(evidence, each.thread, window)});
    each.running_in = place_of(evidence.symbolizer(), breakdown.samples);
    State longest = State::lock;
    for (auto state = static_cast<std::size_t>(State::lock); state < state_count; ++state) {
      if (breakdown.states.by_state[state] > breakdown.states[longest]) {
        longest = static_cast<State>(state);
      }
    }
    if (breakdown.states[longest] > 0) {
      each.waiting = activity_of(evidence, cause_of(longest), breakdown);
    }
  }
  return all;
}

}  // namespace telltale::analysis::threads

// Splits the longest pauses into waiting for threads, phases and workers.
#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

#include "analysis/gc/steps.hpp"
#include "domains/binding.hpp"

namespace telltale::analysis::gc {
namespace {

/// Finds which of the chosen pauses an event falls in.
class PauseIndex {
 public:
  explicit PauseIndex(const std::vector<ExplainedPause>& pauses) {
    for (std::size_t i = 0; i < pauses.size(); ++i) entries_.push_back({pauses[i].pause, i});
    std::sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) {
      return std::tie(a.pause.process, a.pause.time) < std::tie(b.pause.process, b.pause.time);
    });
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      Entry& entry = entries_[i];
      entry.reach = entry.pause.period().to;
      if (i != 0 && entries_[i - 1].pause.process == entry.pause.process) {
        entry.reach = std::max(entry.reach, entries_[i - 1].reach);
      }
    }
  }

  /// Work belongs to a pause on its own stream if they overlap. It belongs to a world pause on
  /// another stream if it lies inside, for what merely overlaps is concurrent work. `visit` gets
  /// the pause's number and the overlap.
  template <class Visit>
  void find(trace::ProcessId process, trace::StreamId stream, Period work, Visit&& visit) const {
    auto entry = std::partition_point(entries_.begin(), entries_.end(), [&](const Entry& other) {
      return std::tie(other.pause.process, other.reach) < std::tie(process, work.from);
    });
    for (;
         entry != entries_.end() && entry->pause.process == process && entry->pause.time <= work.to;
         ++entry) {
      const Period pause = entry->pause.period();
      const Period overlap{std::max(pause.from, work.from), std::min(pause.to, work.to)};
      const bool inside = overlap == work;
      if (entry->pause.stream == stream ? inside || overlap.length() > 0
                                        : inside && entry->pause.world) {
        visit(entry->number, overlap);
      }
    }
  }

 private:
  struct Entry {
    Pause pause;
    std::size_t number = 0;
    Time reach = 0;  ///< The latest end among this and the process's earlier entries.
  };
  std::vector<Entry> entries_;
};

struct Safepoint {
  trace::StreamId stream = 0;
  Time requested = 0;
  Time deadline = 0;
  Time last = 0;
  Time before_last = 0;
  std::optional<std::string_view> last_thread = {};
};

/// An arrival after the end of the request's pause answers some other request.
Time deadline_of(const ProcessReport& process, Time requested) {
  const auto after =
      std::partition_point(process.pauses.begin(), process.pauses.end(),
                           [&](const Pause& pause) { return pause.time <= requested; });
  if (after != process.pauses.begin()) {
    const Pause& pause = *std::prev(after);
    if (pause.world && pause.period().to > requested) return pause.period().to;
  }
  return std::numeric_limits<Time>::max();
}

struct PhasePart {
  trace::StreamId stream = 0;
  Period whole;
  std::uint64_t sequence = 0;
  Period overlap;
  std::string_view name;
};

using PhasePath = std::vector<std::string_view>;

/// Deeper phases count towards their ancestors.
constexpr std::size_t deepest_phase = 16;

std::map<PhasePath, std::vector<Period>> nest_phases(std::vector<PhasePart>& parts) {
  // Of two spans with the same times, the outer ended later.
  std::sort(parts.begin(), parts.end(), [](const PhasePart& a, const PhasePart& b) {
    return std::tie(a.stream, a.whole.from, b.whole.to, b.sequence) <
           std::tie(b.stream, b.whole.from, a.whole.to, a.sequence);
  });
  std::map<PhasePath, std::vector<Period>> by_path;
  std::vector<const PhasePart*> open;
  PhasePath path;
  for (const PhasePart& part : parts) {
    while (!open.empty() &&
           (open.back()->stream != part.stream || open.back()->whole.to <= part.whole.from ||
            open.back()->whole.to < part.whole.to)) {
      open.pop_back();
      path.pop_back();
    }
    if (open.size() == deepest_phase) continue;
    open.push_back(&part);
    path.push_back(part.name);
    by_path[path].push_back(part.overlap);
  }
  return by_path;
}

void split_pause(ExplainedPause& pause, std::vector<PhasePart>& parts) {
  std::vector<Period> explained{{pause.pause.time, pause.pause.time + pause.waiting.value_or(0)}};
  std::map<PhasePath, Time> first_start;
  std::map<std::vector<std::pair<Time, std::string_view>>, ExplainedPause::Phase> in_order;
  for (const auto& [path, periods] : nest_phases(parts)) {
    explained.insert(explained.end(), periods.begin(), periods.end());
    first_start[path] = std::min_element(periods.begin(), periods.end())->from;
    std::vector<std::pair<Time, std::string_view>> place;
    for (auto end = path.begin(); end != path.end(); ++end) {
      place.emplace_back(first_start[PhasePath(path.begin(), end + 1)], *end);
    }
    // A union, because parallel threads may be in one phase at once.
    in_order[place] = {path, Periods(periods).total()};
  }
  for (auto& [place, phase] : in_order) pause.phases.push_back(std::move(phase));
  pause.other = pause.pause.duration - Periods(std::move(explained)).total();
}

}  // namespace

void read_safepoints(const trace::Reader& reader, std::span<ProcessReport> processes,
                     std::vector<ExplainedPause>& pauses) {
  const Binding requests(reader, "gc.safepoint");
  const Binding arrivals(reader, "gc.arrival", {"thread"});
  const PauseIndex index(pauses);
  std::vector<std::optional<Safepoint>> current(processes.size());

  const auto finish = [&](trace::ProcessId id) {
    if (!current[id] || !current[id]->last_thread) return;
    const Safepoint& point = *current[id];
    // A lost request would make the next one's arrivals look very late.
    if (processes[id].lost.covered({point.requested, point.last}) > 0) return;
    processes[id].safepoints.add(point.requested, point.last - point.requested);
    processes[id].lateness[*point.last_thread].add(point.requested, point.last - point.before_last);
    index.find(id, point.stream, {point.requested, point.last}, [&](std::size_t i, Period overlap) {
      pauses[i].waiting = overlap.to - pauses[i].pause.time;
      pauses[i].last_to_arrive = *point.last_thread;
    });
  };

  trace::EventCursor cursor = reader.events(filter_of({&requests, &arrivals}));
  while (const trace::Event* event = cursor.next()) {
    std::optional<Safepoint>& point = current[event->process()];
    const Time now = event->time();
    if (requests.matches(event->type())) {
      finish(event->process());
      point =
          Safepoint{event->stream(), now, deadline_of(processes[event->process()], now), now, now};
    } else if (point && now <= point->deadline) {
      const std::string_view name =
          symbol_text(reader, event->process(), arrivals.value(*event, 0));
      point->last_thread =
          name.empty() ? std::string_view(reader.streams()[event->stream()].name) : name;
      point->before_last = std::exchange(point->last, now);
    }
  }
  for (const ProcessReport& process : processes) finish(process.id);
}

std::map<std::string_view, SpanTotal> read_phases(const trace::Reader& reader,
                                                  std::vector<ExplainedPause>& pauses) {
  const PauseIndex index(pauses);
  const Binding phases(reader, "gc.phase", {"name"});
  std::map<std::string_view, SpanTotal> totals;
  std::vector<std::vector<PhasePart>> parts(pauses.size());
  for_each_event(reader, phases, [&](const trace::Event& event) {
    const Period whole = period_of(event);
    const std::string_view name = symbol_text(reader, event.process(), phases.value(event, 0));
    totals[name].add(whole.from, whole.length());
    index.find(event.process(), event.stream(), whole, [&](std::size_t i, Period overlap) {
      parts[i].push_back({event.stream(), whole, event.sequence(), overlap, name});
    });
  });
  for (std::size_t i = 0; i < pauses.size(); ++i) split_pause(pauses[i], parts[i]);

  const Binding workers(reader, "gc.worker", {"worker"});
  for_each_event(reader, workers, [&](const trace::Event& event) {
    index.find(event.process(), event.stream(), period_of(event),
               [&](std::size_t i, Period overlap) {
                 pauses[i].workers[static_cast<std::uint32_t>(workers.value(event, 0))] +=
                     overlap.length();
               });
  });
  return totals;
}

}  // namespace telltale::analysis::gc

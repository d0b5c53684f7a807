// Splits the longest pauses into waiting for threads, phases and workers.
#include <algorithm>
#include <limits>
#include <set>
#include <tuple>
#include <utility>

#include "analysis/gc/steps.hpp"
#include "domains/gc.hpp"
#include "domains/reader.hpp"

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
      const Period shared{std::max(pause.from, work.from), std::min(pause.to, work.to)};
      const bool inside = shared == work;
      if (entry->pause.stream == stream
              ? inside || shared.length() > 0
              : inside && (entry->pause.world || entry->pause.has_inner_stop)) {
        visit(entry->number, shared);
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

/// An Arriver that is cheap to copy: a thread with no name, or else `by_name` and the name.
using ArriverKey = std::pair<model::ThreadId, std::string_view>;
constexpr model::ThreadId by_name = ~model::ThreadId{0};

struct Safepoint {
  trace::StreamId stream = 0;
  Time requested = 0;
  Period stop;  ///< An arrival after this answers some other request.
  Time last = 0;
  Time before_last = 0;
  std::optional<ArriverKey> last_to_arrive = {};
};

/// The world pause in which a request was made; failing that, all the time after it.
Period stop_of(const ProcessReport& process, Time requested) {
  const auto inner = std::ranges::upper_bound(process.inner_stops, requested, {}, &Period::from);
  if (inner != process.inner_stops.begin() && std::prev(inner)->to > requested) {
    return *std::prev(inner);
  }
  const auto after = std::ranges::upper_bound(process.pauses, requested, {}, &Pause::time);
  if (after != process.pauses.begin()) {
    const Pause& pause = *std::prev(after);
    if (pause.world && pause.period().to > requested) return pause.period();
  }
  return {requested, std::numeric_limits<Time>::max()};
}

/// One process's safepoints, as their events come in order of time.
struct Safepoints {
  std::optional<Safepoint> current;
  std::uint64_t number = 0;  ///< Of the current one.
  /// For each name: the safepoint at which it last arrived. Twice at one shows that it is shared.
  std::map<std::string_view, std::uint64_t> last_arrived;
  std::set<std::string_view> shared_names;
  std::map<ArriverKey, Lateness> lateness;
};

struct PhasePart {
  trace::StreamId stream = 0;
  Period whole;
  std::uint64_t sequence = 0;
  Period inside;  ///< The pause.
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
    by_path[path].push_back(part.inside);
  }
  return by_path;
}

void split_pause(ExplainedPause& pause, std::vector<PhasePart>& parts) {
  std::vector<Period> explained{pause.waiting.value_or(Period{})};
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

/// Fills in each process's safepoints and each pause's waiting.
void read_safepoints(const Source& source, const PauseIndex& index,
                     std::vector<ExplainedPause>& pauses) {
  const domains::Reader<domains::gc::Safepoint> requests(source.reader);
  const domains::Reader<domains::gc::Arrival> arrivals(source.reader);
  std::vector<Safepoints> followed(source.processes.size());

  const auto arriver_of = [&](ArriverKey key) {
    return key.first == by_name ? Arriver{{}, std::string(key.second)}
                                : Arriver{key.first, source.threads[key.first].label};
  };
  const auto finish = [&](ProcessReport& process) {
    Safepoints& own = followed[source.place_of(process.id)];
    const std::optional<Safepoint>& point = own.current;
    // A lost request would make the next one's arrivals look very late.
    if (!point || !point->last_to_arrive || !process.is_whole({point->requested, point->last}))
      return;
    process.safepoints.add(point->requested, point->last - point->requested);
    const Period late{point->before_last, point->last};
    Lateness& lateness = own.lateness[*point->last_to_arrive];
    lateness.spans.add(point->requested, late.length());
    if (late.length() >= least_watched) lateness.periods.push_back(late);
    index.find(process.id, point->stream, {point->requested, point->last},
               [&](std::size_t i, Period inside) {
                 pauses[i].waiting = {std::max(pauses[i].pause.time, point->stop.from), inside.to};
                 pauses[i].last_to_arrive = arriver_of(*point->last_to_arrive);
               });
  };

  trace::EventCursor cursor = source.reader.events(source.only(types_of(requests, arrivals)));
  while (const trace::Event* event = cursor.next()) {
    ProcessReport& process = source.process(event->process());
    Safepoints& own = followed[source.place_of(process.id)];
    const Time now = bounded(event->time());
    if (requests.matches(event->type())) {
      finish(process);
      own.current = Safepoint{event->stream(), now, stop_of(process, now), now, now};
      ++own.number;
    } else if (own.current && now <= own.current->stop.to) {
      const std::string_view name =
          domains::symbol_text(source.reader, process.id, arrivals(*event).thread);
      if (!name.empty() && std::exchange(own.last_arrived[name], own.number) == own.number) {
        own.shared_names.insert(name);
      }
      own.current->last_to_arrive = {name.empty() ? source.threads.of(event->stream()) : by_name,
                                     name};
      own.current->before_last = std::exchange(own.current->last, now);
    }
  }
  for (ProcessReport& process : source.processes) {
    finish(process);
    Safepoints& own = followed[source.place_of(process.id)];
    for (auto& [key, lateness] : own.lateness) {
      lateness.has_namesakes = own.shared_names.contains(key.second);
      process.lateness.emplace(arriver_of(key), std::move(lateness));
    }
  }
}

/// Lists each pause's `parts`, and fills in its workers.
Totals read_phases(Source source, const PauseIndex& index, std::vector<ExplainedPause>& pauses,
                   std::vector<std::vector<PhasePart>>& parts) {
  source.window.sequences = true;
  Totals totals;
  source.each<domains::gc::Phase>([&](const trace::Event& event, const auto& phase) {
    const Period whole = period_of(event);
    const std::string_view name = domains::symbol_text(source.reader, event.process(), phase.name);
    totals[name].add(whole.from, whole.length());
    index.find(event.process(), event.stream(), whole, [&](std::size_t i, Period inside) {
      parts[i].push_back({event.stream(), whole, event.sequence(), inside, name});
    });
  });
  source.each<domains::gc::Worker>([&](const trace::Event& event, const auto& work) {
    index.find(
        event.process(), event.stream(), period_of(event),
        [&](std::size_t i, Period inside) { pauses[i].workers[work.worker] += inside.length(); });
  });
  return totals;
}

}  // namespace

Totals break_down(std::span<const Source> shares, std::vector<ExplainedPause>& pauses,
                  Cores cores) {
  const PauseIndex index(pauses);
  std::vector<std::vector<PhasePart>> parts(pauses.size());
  std::vector<Totals> totals(shares.size());
  cores.for_each(2 * shares.size(), [&](std::size_t task) {
    const std::size_t share = task / 2;
    if (task % 2 == 0) return read_safepoints(shares[share], index, pauses);
    totals[share] = read_phases(shares[share], index, pauses, parts);
  });
  for (std::size_t i = 0; i < pauses.size(); ++i) split_pause(pauses[i], parts[i]);
  return joined(totals);
}

void find_callers(const trace::Reader& reader, model::Symbolizer& symbolizer,
                  std::vector<ExplainedPause>& pauses) {
  const PauseIndex index(pauses);
  // Not only in the window, for a pause may have begun before it.
  domains::Reader<domains::gc::Caller>(reader).each(
      [&](const trace::Event& event, const auto& caller) {
        index.find(event.process(), event.stream(), period_of(event), [&](std::size_t i, Period) {
          if (pauses[i].pause.stream != event.stream()) return;
          if (const model::Frame* frame = symbolizer.caller(event.process(), caller.stack))
            pauses[i].caller = frame->text();
        });
      });
}

}  // namespace telltale::analysis::gc

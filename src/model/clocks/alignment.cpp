#include "model/clocks/alignment.hpp"

#include <map>
#include <numeric>

#include "model/clocks/offsets.hpp"
#include "model/nearly_sorted.hpp"

namespace telltale::model {
namespace {

using trace::Correction;

/// `early(arrival, sending clock, receiving clock)`, for trusted arrivals from elsewhere.
bool any_arrival(const Clocks& clocks, const Traffic& traffic, auto early) {
  for (StreamId stream = 0; stream < traffic.streams.size(); ++stream) {
    for (const Arrival& arrival : traffic.streams[stream].arrivals) {
      if (arrival.trusted == 0) continue;
      const ClockId from = clocks.of_stream(arrival.sender);
      const ClockId to = clocks.of_stream(stream);
      if (from != to && early(arrival, from, to)) return true;
    }
  }
  return false;
}

bool any_collective_ends_early(const Traffic& traffic) {
  std::vector<std::pair<Time, Time>> together(traffic.collectives, {-time_limit, time_limit});
  for (const StreamTraffic& stream : traffic.streams) {
    for (const Attendance& attendance : stream.attendances) {
      if (!attendance.strict) continue;
      auto& [from, until] = together[attendance.collective];
      from = std::max(from, attendance.begin);
      until = std::min(until, attendance.end);
      if (until < from) return true;
    }
  }
  return false;
}

/// That of the lowest rank, in each set of clocks that links join.
std::vector<ClockId> find_roots(const Clocks& clocks, std::span<const Link> links) {
  std::vector<ClockId> parents(clocks.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root_of = [&](ClockId clock) {
    while (parents[clock] != clock) clock = parents[clock] = parents[parents[clock]];
    return clock;
  };
  for (const Link& link : links) {
    ClockId kept = root_of(link.from);
    ClockId joined = root_of(link.to);
    if (clocks[joined].rank < clocks[kept].rank) std::swap(kept, joined);
    parents[joined] = kept;
  }
  std::vector<ClockId> roots;
  for (ClockId clock = 0; clock < parents.size(); ++clock) {
    if (parents[clock] == clock) roots.push_back(clock);
  }
  return roots;
}

std::vector<Correction> fit_lines(const Clocks& clocks, const Traffic& traffic) {
  const std::vector<Link> links = find_links(clocks, traffic);
  const std::vector<ClockId> roots = find_roots(clocks, links);
  std::vector<Correction> steady;
  steady.reserve(clocks.size());
  for (ClockId clock = 0; clock < clocks.size(); ++clock) {
    steady.push_back({.origin = clocks[clock].start});
  }
  if (find_offsets(links, roots, 0, steady)) return steady;

  std::vector<Correction> drifting = steady;
  const std::vector<double> drifts = find_drifts(steady.size(), links, roots);
  for (std::size_t i = 0; i < drifts.size(); ++i) drifting[i].drift = drifts[i];
  // Ends at the latest when the tolerance exceeds every delay.
  for (double tolerance = 0;; tolerance = std::max(16.0, 2 * tolerance)) {
    if (find_offsets(links, roots, tolerance, drifting)) return drifting;
    if (find_offsets(links, roots, tolerance, steady)) return steady;
  }
}

/// Replays the arrivals, each after those that its sender had had, and moves a clock forward
/// wherever one is early.
class Stepper {
 public:
  Stepper(const Clocks& clocks, const Traffic& traffic, std::vector<Correction>& corrections)
      : clocks_(clocks), corrections_(corrections), replays_(corrections.size()) {
    any_arrival(clocks, traffic, [&](const Arrival& arrival, ClockId, ClockId to) {
      replays_[to].arrivals.push_back(&arrival);
      return false;
    });
    for (Replay& replay : replays_) sort_nearly_sorted(std::span(replay.arrivals), &Arrival::time);
  }

  void run() {
    for (ClockId clock = 0; clock < replays_.size(); ++clock) {
      begin(clock, time_limit);
      while (!goals_.empty()) advance();
    }
  }

 private:
  struct Replay {
    std::vector<const Arrival*> arrivals;
    std::size_t done = 0;
    bool running = false;

    [[nodiscard]] bool reached(Time time) const {
      return done == arrivals.size() || arrivals[done]->time > time;
    }
  };

  void begin(ClockId clock, Time until) {
    goals_.emplace_back(clock, until);
    replays_[clock].running = true;
  }

  void advance() {
    const auto [clock, until] = goals_.back();
    Replay& replay = replays_[clock];
    if (replay.reached(until)) {
      replay.running = false;
      goals_.pop_back();
      return;
    }
    const Arrival& arrival = *replay.arrivals[replay.done];
    const ClockId sender = clocks_.of_stream(arrival.sender);
    // A sender that waits for this very clock is a contradiction, which no clock can mend.
    if (!replays_[sender].reached(arrival.sent) && !replays_[sender].running) {
      return begin(sender, arrival.sent);
    }
    ++replay.done;
    Correction& correction = corrections_[clock];
    const Time early =
        bounded(corrections_[sender](arrival.sent)) - bounded(correction(arrival.time));
    if (early <= 0) return;
    const Time before = correction.steps.empty() ? 0 : correction.steps.back().extra;
    correction.steps.push_back({arrival.time, bounded(before + early)});
  }

  const Clocks& clocks_;
  std::vector<Correction>& corrections_;
  std::vector<Replay> replays_;
  std::vector<std::pair<ClockId, Time>> goals_;  ///< Each awaits the one after it.
};

/// Commands take no negative times.
void keep_starts_at_zero(const Clocks& clocks, std::vector<Correction>& corrections) {
  std::map<trace::RunId, Time> shortfalls;
  for (ClockId clock = 0; clock < clocks.size(); ++clock) {
    if (clocks[clock].start < 0) return;
    Time& shortfall = shortfalls[clocks[clock].run];
    shortfall = std::max(shortfall, -bounded(corrections[clock](clocks[clock].start)));
  }
  for (ClockId clock = 0; clock < clocks.size(); ++clock) {
    corrections[clock].offset += shortfalls[clocks[clock].run];
  }
}

/// One for each clock; none at all if no clock is shown to be wrong.
std::vector<Correction> find_corrections(const Clocks& clocks, const Traffic& traffic) {
  const auto early = [](const Arrival& arrival, ClockId, ClockId) {
    return arrival.time < arrival.sent;
  };
  if (!any_arrival(clocks, traffic, early) && !any_collective_ends_early(traffic)) return {};

  std::vector<Correction> corrections = fit_lines(clocks, traffic);
  const auto still_early = [&](const Arrival& arrival, ClockId from, ClockId to) {
    return corrections[to](arrival.time) < corrections[from](arrival.sent);
  };
  if (any_arrival(clocks, traffic, still_early)) Stepper(clocks, traffic, corrections).run();
  keep_starts_at_zero(clocks, corrections);
  return corrections;
}

void correct_reader(trace::Reader& reader, const Clocks& clocks,
                    const std::vector<Correction>& corrections) {
  if (corrections.empty()) return;
  std::vector<Correction> by_process(reader.processes().size());
  for (ProcessId process = 0; process < by_process.size(); ++process) {
    by_process[process] = corrections[clocks.of_process(process)];
  }
  reader.correct(std::move(by_process));
}

}  // namespace

void align(trace::Reader& reader, Traffic& traffic) {
  const Clocks clocks(reader);
  if (!clocks.may_disagree()) return;
  const std::vector<Correction> corrections = find_corrections(clocks, traffic);
  if (corrections.empty()) return;
  const auto move = [&](StreamId stream, auto&... times) {
    ((times = bounded(corrections[clocks.of_stream(stream)](times))), ...);
  };
  for (StreamId id = 0; id < traffic.streams.size(); ++id) {
    StreamTraffic& stream = traffic.streams[id];
    if (stream.takes_part()) move(id, stream.first, stream.last, stream.last_work);
    for (Attendance& attendance : stream.attendances) move(id, attendance.begin, attendance.end);
    for (Time& posting : stream.postings) move(id, posting);
    for (Arrival& arrival : stream.arrivals) {
      move(id, arrival.time, arrival.since);
      if (arrival.sender != no_stream) move(arrival.sender, arrival.sent);
    }
  }
  for (Hold& hold : traffic.holds) move(hold.stream, hold.from, hold.until);
  correct_reader(reader, clocks, corrections);
}

void align(trace::Reader& reader, const Progress& progress) {
  const Clocks clocks(reader);
  if (!clocks.may_disagree() ||
      Roles(reader).types({Role::spawn, Role::receive, Role::collective}).empty()) {
    return;
  }
  correct_reader(reader, clocks, find_corrections(clocks, read_traffic(reader, {}, progress)));
}

}  // namespace telltale::model

#include "analysis/par/alignment.hpp"

#include <numeric>

#include "analysis/par/nearly_sorted.hpp"
#include "analysis/par/offsets.hpp"

namespace telltale::analysis::par {
namespace {

using trace::Correction;

/// `early(arrival, sending process, receiving process)`, for trusted arrivals from elsewhere.
bool any_arrival(const trace::Reader& reader, const Traffic& traffic, auto early) {
  const std::vector<trace::Stream>& streams = reader.streams();
  for (StreamId stream = 0; stream < streams.size(); ++stream) {
    for (const Arrival& arrival : traffic.streams[stream].arrivals) {
      if (arrival.trusted == 0) continue;
      const ProcessId from = streams[arrival.sender].process;
      const ProcessId to = streams[stream].process;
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

/// The lowest rank in each set of processes that links join.
std::vector<ProcessId> find_roots(const trace::Reader& reader, std::span<const Link> links) {
  std::vector<ProcessId> parents(reader.processes().size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root_of = [&](ProcessId process) {
    while (parents[process] != process) process = parents[process] = parents[parents[process]];
    return process;
  };
  for (const Link& link : links) {
    ProcessId kept = root_of(link.from);
    ProcessId joined = root_of(link.to);
    if (reader.processes()[joined].rank < reader.processes()[kept].rank) std::swap(kept, joined);
    parents[joined] = kept;
  }
  std::vector<ProcessId> roots;
  for (ProcessId process = 0; process < parents.size(); ++process) {
    if (parents[process] == process) roots.push_back(process);
  }
  return roots;
}

std::vector<Correction> fit_lines(const trace::Reader& reader, const Traffic& traffic) {
  const std::vector<Link> links = find_links(reader, traffic);
  const std::vector<ProcessId> roots = find_roots(reader, links);
  std::vector<Correction> steady;
  for (const trace::Process& process : reader.processes()) {
    steady.push_back({.origin = bounded(process.start)});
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
  Stepper(const trace::Reader& reader, const Traffic& traffic, std::vector<Correction>& corrections)
      : streams_(reader.streams()), corrections_(corrections), replays_(corrections.size()) {
    any_arrival(reader, traffic, [&](const Arrival& arrival, ProcessId, ProcessId to) {
      replays_[to].arrivals.push_back(&arrival);
      return false;
    });
    for (Replay& replay : replays_) sort_nearly_sorted(std::span(replay.arrivals), &Arrival::time);
  }

  void run() {
    for (ProcessId process = 0; process < replays_.size(); ++process) {
      begin(process, time_limit);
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

  void begin(ProcessId process, Time until) {
    goals_.emplace_back(process, until);
    replays_[process].running = true;
  }

  void advance() {
    const auto [process, until] = goals_.back();
    Replay& replay = replays_[process];
    if (replay.reached(until)) {
      replay.running = false;
      goals_.pop_back();
      return;
    }
    const Arrival& arrival = *replay.arrivals[replay.done];
    const ProcessId sender = streams_[arrival.sender].process;
    // A sender that waits for this very process is a contradiction, which no clock can mend.
    if (!replays_[sender].reached(arrival.sent) && !replays_[sender].running) {
      return begin(sender, arrival.sent);
    }
    ++replay.done;
    Correction& correction = corrections_[process];
    const Time early =
        bounded(corrections_[sender](arrival.sent)) - bounded(correction(arrival.time));
    if (early <= 0) return;
    const Time before = correction.steps.empty() ? 0 : correction.steps.back().extra;
    correction.steps.push_back({arrival.time, bounded(before + early)});
  }

  const std::vector<trace::Stream>& streams_;
  std::vector<Correction>& corrections_;
  std::vector<Replay> replays_;
  std::vector<std::pair<ProcessId, Time>> goals_;  ///< Each awaits the one after it.
};

/// Commands take no negative times.
void keep_start_at_zero(const trace::Reader& reader, std::vector<Correction>& corrections) {
  Time start = time_limit;
  for (std::size_t i = 0; i < corrections.size(); ++i) {
    start = std::min(start, bounded(corrections[i](reader.processes()[i].start)));
  }
  if (start >= 0 || reader.totals().start < 0) return;
  for (Correction& correction : corrections) correction.offset -= start;
}

}  // namespace

std::vector<Correction> find_corrections(const trace::Reader& reader, const Traffic& traffic) {
  const auto early = [](const Arrival& arrival, ProcessId, ProcessId) {
    return arrival.time < arrival.sent;
  };
  if (!any_arrival(reader, traffic, early) && !any_collective_ends_early(traffic)) return {};

  std::vector<Correction> corrections = fit_lines(reader, traffic);
  const auto still_early = [&](const Arrival& arrival, ProcessId from, ProcessId to) {
    return corrections[to](arrival.time) < corrections[from](arrival.sent);
  };
  if (any_arrival(reader, traffic, still_early)) Stepper(reader, traffic, corrections).run();
  keep_start_at_zero(reader, corrections);
  return corrections;
}

void align(trace::Reader& reader, Traffic& traffic) {
  std::vector<Correction> corrections = find_corrections(reader, traffic);
  if (corrections.empty()) return;
  const auto move = [&](StreamId stream, auto&... times) {
    ((times = bounded(corrections[reader.streams()[stream].process](times))), ...);
  };
  for (StreamId id = 0; id < traffic.streams.size(); ++id) {
    StreamTraffic& stream = traffic.streams[id];
    if (stream.takes_part()) move(id, stream.first, stream.last, stream.last_work);
    for (Attendance& attendance : stream.attendances) move(id, attendance.begin, attendance.end);
    for (Arrival& arrival : stream.arrivals) {
      move(id, arrival.time, arrival.since);
      if (arrival.sender != no_stream) move(arrival.sender, arrival.sent);
    }
  }
  reader.correct(std::move(corrections));
}

void align(trace::Reader& reader, const Progress& progress) {
  const auto has_rank = [](const trace::Process& process) { return process.rank.has_value(); };
  if (std::ranges::count_if(reader.processes(), has_rank) < 2 ||
      Roles(reader).types({Role::spawn, Role::receive, Role::collective}).empty()) {
    return;
  }
  std::vector<Correction> corrections =
      find_corrections(reader, read_traffic(reader, {}, progress));
  if (!corrections.empty()) reader.correct(std::move(corrections));
}

}  // namespace telltale::analysis::par

#include "model/clocks/alignment.hpp"

#include <atomic>
#include <map>
#include <numeric>

#include "model/clocks/offsets.hpp"
#include "model/clocks/steps.hpp"

namespace telltale::model {
namespace {

using trace::Correction;

bool any_arrival_is_early(const Clocks& clocks, const Traffic& traffic, Cores cores) {
  std::atomic<bool> found = false;  // It publishes nothing, so it is relaxed.
  cores.for_each(clocks.size(), [&](ClockId to) {
    if (found.load(std::memory_order_relaxed)) return;
    each_crossing_to(to, clocks, traffic, [&](const Arrival& arrival, ClockId /*from*/) {
      if (arrival.time < arrival.sent) found.store(true, std::memory_order_relaxed);
    });
  });
  return found;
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

std::vector<Correction> fit_lines(const Clocks& clocks, const Traffic& traffic, Cores cores) {
  const std::vector<Link> links = find_links(clocks, traffic, cores);
  const std::vector<ClockId> roots = find_roots(clocks, links);
  std::vector<Correction> steady;
  steady.reserve(clocks.size());
  for (ClockId clock = 0; clock < clocks.size(); ++clock) {
    steady.push_back({.origin = clocks[clock].start});
  }
  if (find_offsets(links, roots, 0, steady)) return steady;

  std::vector<Correction> drifting = steady;
  const std::vector<double> drifts = find_drifts(steady.size(), links, roots, cores);
  for (std::size_t i = 0; i < drifts.size(); ++i) drifting[i].drift = drifts[i];
  // Ends at the latest when the tolerance exceeds every delay.
  for (double tolerance = 0;; tolerance = std::max(16.0, 2 * tolerance)) {
    if (find_offsets(links, roots, tolerance, drifting)) return drifting;
    if (find_offsets(links, roots, tolerance, steady)) return steady;
  }
}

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
std::vector<Correction> find_corrections(const Clocks& clocks, const Traffic& traffic,
                                         Cores cores) {
  if (!any_arrival_is_early(clocks, traffic, cores) && !any_collective_ends_early(traffic))
    return {};
  std::vector<Correction> corrections = fit_lines(clocks, traffic, cores);
  add_steps(clocks, traffic, corrections, cores);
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

void align(trace::Reader& reader, Traffic& traffic, Cores cores) {
  const Clocks clocks(reader);
  if (!clocks.may_disagree()) return;
  const std::vector<Correction> corrections = find_corrections(clocks, traffic, cores);
  if (corrections.empty()) return;
  const auto move = [&](StreamId stream, auto&... times) {
    ((times = bounded(corrections[clocks.of_stream(stream)](times))), ...);
  };
  cores.for_each(traffic.streams.size(), [&](StreamId id) {
    StreamTraffic& stream = traffic.streams[id];
    if (stream.takes_part()) move(id, stream.first, stream.last, stream.last_work);
    for (Attendance& attendance : stream.attendances) move(id, attendance.begin, attendance.end);
    for (Time& posting : stream.postings) move(id, posting);
    for (Arrival& arrival : stream.arrivals) {
      move(id, arrival.time, arrival.since);
      if (arrival.sender != no_stream) move(arrival.sender, arrival.sent);
    }
  });
  for (Hold& hold : traffic.holds) move(hold.stream, hold.from, hold.until);
  correct_reader(reader, clocks, corrections);
}

void align(trace::Reader& reader, const Progress& progress, Cores cores) {
  const Clocks clocks(reader);
  if (!clocks.may_disagree() ||
      Roles(reader).types({Role::spawn, Role::receive, Role::collective}).empty()) {
    return;
  }
  correct_reader(reader, clocks,
                 find_corrections(clocks, read_traffic(reader, {}, progress, cores), cores));
}

}  // namespace telltale::model

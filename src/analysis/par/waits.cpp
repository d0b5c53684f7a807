#include "analysis/par/waits.hpp"

#include "model/nearly_sorted.hpp"

namespace telltale::analysis::par {
namespace {

using model::Arrival;
using model::Attendance;
using model::Hold;

struct Comer {
  Time time = -time_limit;
  StreamId stream = no_stream;
};

/// Of those that a collective awaits.
struct LastComers {
  Comer to_begin;
  /// Few libraries make progress outside their calls, so a rank that has joined may hold up the
  /// others until it comes back.
  Comer to_return;
};

std::vector<LastComers> find_last_comers(const Traffic& traffic) {
  std::vector<LastComers> lasts(traffic.collectives);
  for (StreamId stream = 0; stream < traffic.streams.size(); ++stream) {
    for (const Attendance& attendance : traffic.streams[stream].attendances) {
      LastComers& both = lasts[attendance.collective];
      Comer& last = attendance.returning ? both.to_return : both.to_begin;
      if (attendance.awaited && attendance.begin > last.time) last = {attendance.begin, stream};
    }
  }
  return lasts;
}

void add_collective_waits(const Attendance& attendance, const LastComers& last,
                          std::vector<Wait>& waits) {
  const auto add_if_held_by = [&](const Comer& comer) {
    if (attendance.begin < comer.time && comer.time <= attendance.end) {
      waits.push_back({attendance.begin, comer.time, comer.stream, Delay::collective});
    }
  };
  if (!attendance.waits) return;
  add_if_held_by(last.to_begin);
  if (last.to_return.time > last.to_begin.time) add_if_held_by(last.to_return);
}

bool is_from_elsewhere(const Arrival& arrival, StreamId stream) {
  return arrival.sender != no_stream && arrival.sender != stream && arrival.sent <= arrival.time;
}

/// By the stream that waited. A receiver lets a send go on when it posts the receive or, if that is
/// not enough, when it begins to wait for it.
std::vector<std::vector<Wait>> find_late_receivers(const Traffic& traffic) {
  std::vector<std::vector<Wait>> waits(traffic.streams.size());
  const auto blame = [&](const Hold& hold) {
    const StreamTraffic& receiver = traffic.streams[hold.receiver];
    const Arrival& arrival = receiver.arrivals[hold.arrival];
    const bool ended_sooner = !receiver.postings.empty() && arrival.since > hold.until;
    const Time came = ended_sooner ? receiver.postings[hold.arrival] : arrival.since;
    // One comparison, which is seldom true, where two would each be hard to predict.
    const auto late_by = static_cast<std::uint64_t>(came - hold.from - 1);
    if (late_by >= static_cast<std::uint64_t>(std::max<Time>(hold.until - hold.from, 0))) return;
    if (!is_from_elsewhere(arrival, hold.receiver) || hold.stream == hold.receiver) return;
    waits[hold.stream].push_back({hold.from, came, hold.receiver, Delay::late_receiver});
  };
  for (StreamId stream = 0; stream < traffic.streams.size(); ++stream) {
    const std::vector<Arrival>& arrivals = traffic.streams[stream].arrivals;
    for (std::uint32_t i = 0; i < arrivals.size(); ++i) {
      const Time sent = arrivals[i].sent;
      blame({sent, sent + arrivals[i].blocked * Arrival::blocked_unit, arrivals[i].sender, stream,
             i});
    }
  }
  for (const Hold& hold : traffic.holds) {
    if (hold.receiver != no_stream) blame(hold);
  }
  return waits;
}

/// `waits` is in order up to `middle`.
void merge_in(std::vector<Wait>& waits, std::size_t middle) {
  model::sort_nearly_sorted(std::span(waits).subspan(middle), &Wait::until);
  std::ranges::inplace_merge(waits, waits.begin() + static_cast<std::ptrdiff_t>(middle), {},
                             &Wait::until);
}

/// One call may wait for several ranks. Each is blamed for the time by which it prolonged the wait.
void separate(std::vector<Wait>& waits) {
  Time covered = -time_limit;
  for (Wait& wait : waits) wait.from = std::max(wait.from, std::exchange(covered, wait.until));
  std::erase_if(waits, [](const Wait& wait) { return wait.from >= wait.until; });
}

}  // namespace

Waits find_waits(Traffic& traffic) {
  const std::vector<LastComers> lasts = find_last_comers(traffic);
  std::vector<std::vector<Wait>> as_sender = find_late_receivers(traffic);
  Waits waits;
  std::vector<Wait> own;
  for (StreamId stream = 0; stream < traffic.streams.size(); ++stream) {
    own.clear();
    own.reserve(traffic.streams[stream].arrivals.size());
    for (const Arrival& arrival : std::exchange(traffic.streams[stream].arrivals, {})) {
      if (!is_from_elsewhere(arrival, stream) || arrival.since >= arrival.sent) continue;
      own.emplace_back() = {arrival.since, arrival.sent, arrival.sender, Delay::late_sender};
    }
    merge_in(own, 0);
    const std::size_t for_senders = own.size();
    for (const Attendance& attendance : std::exchange(traffic.streams[stream].attendances, {})) {
      add_collective_waits(attendance, lasts[attendance.collective], own);
    }
    merge_in(own, for_senders);
    const std::vector<Wait> for_receivers = std::move(as_sender[stream]);
    own.insert(own.end(), for_receivers.begin(), for_receivers.end());
    merge_in(own, own.size() - for_receivers.size());
    separate(own);
    waits.push_back(own);
  }
  return waits;
}

std::vector<Segment> find_critical_path(const Waits& waits, StreamId stream, Time start, Time end) {
  // Each wait is followed at most once, so that waits which end at one instant cannot form a loop.
  std::vector<std::size_t> unused;
  for (const std::vector<Wait>& own : waits) unused.push_back(own.size());
  std::vector<Segment> path;
  for (Time now = end; now > start;) {
    std::size_t& left = unused[stream];
    while (left > 0 && waits[stream][left - 1].until > now) --left;
    const Wait wait = left > 0 ? waits[stream][--left] : Wait{start, start};
    const Time from = std::max(wait.until, start);
    if (!path.empty() && path.back().stream == stream) {
      path.back().from = from;
    } else if (from < now) {
      path.push_back({from, now, stream});
    }
    now = from;
    stream = wait.cause;
  }
  std::ranges::reverse(path);
  return path;
}

}  // namespace telltale::analysis::par

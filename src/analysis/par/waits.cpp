#include "analysis/par/waits.hpp"

#include "analysis/par/nearly_sorted.hpp"

namespace telltale::analysis::par {
namespace {

struct LastComer {
  Time time = -time_limit;
  StreamId stream = no_stream;
};

std::vector<LastComer> find_last_comers(const Traffic& traffic) {
  std::vector<LastComer> lasts(traffic.collectives);
  for (StreamId stream = 0; stream < traffic.streams.size(); ++stream) {
    for (const Attendance& attendance : traffic.streams[stream].attendances) {
      LastComer& last = lasts[attendance.collective];
      if (attendance.awaited && attendance.begin > last.time) last = {attendance.begin, stream};
    }
  }
  return lasts;
}

bool is_from_elsewhere(const Arrival& arrival, StreamId stream) {
  return arrival.sender != no_stream && arrival.sender != stream && arrival.sent <= arrival.time;
}

/// By the sender's stream.
std::vector<std::vector<Wait>> find_late_receivers(const Traffic& traffic) {
  std::vector<std::vector<Wait>> waits(traffic.streams.size());
  for (StreamId stream = 0; stream < traffic.streams.size(); ++stream) {
    for (const Arrival& arrival : traffic.streams[stream].arrivals) {
      // One comparison, which is seldom true, where two would each be hard to predict.
      const auto late_by = static_cast<std::uint64_t>(arrival.since - arrival.sent - 1);
      if (late_by >= static_cast<std::uint64_t>(arrival.blocked * Arrival::blocked_unit)) continue;
      if (!is_from_elsewhere(arrival, stream)) continue;
      waits[arrival.sender].push_back({arrival.sent, arrival.since, stream, Delay::late_receiver});
    }
  }
  return waits;
}

/// `waits` is in order up to `middle`.
void merge_in(std::vector<Wait>& waits, std::size_t middle) {
  sort_nearly_sorted(std::span(waits).subspan(middle), &Wait::until);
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
  const std::vector<LastComer> lasts = find_last_comers(traffic);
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
      const LastComer& last = lasts[attendance.collective];
      if (attendance.waits && attendance.begin < last.time && last.time <= attendance.end) {
        own.push_back({attendance.begin, last.time, last.stream, Delay::collective});
      }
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

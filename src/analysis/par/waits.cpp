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

/// A wait, and the stream that waited.
using HeldUp = std::pair<StreamId, Wait>;

/// A receiver lets a send go on when it posts the receive or, if that is not enough, when it begins
/// to wait for it.
[[gnu::always_inline]] inline void blame_receiver(const Traffic& traffic, const Hold& hold,
                                                  std::vector<HeldUp>& found) {
  const StreamTraffic& receiver = traffic.streams[hold.receiver];
  const Arrival& arrival = receiver.arrivals[hold.arrival];
  const bool ended_sooner = !receiver.postings.empty() && arrival.since > hold.until;
  const Time came = ended_sooner ? receiver.postings[hold.arrival] : arrival.since;
  // One comparison, which is seldom true, where two would each be hard to predict.
  const auto late_by = static_cast<std::uint64_t>(came - hold.from - 1);
  if (late_by >= static_cast<std::uint64_t>(std::max<Time>(hold.until - hold.from, 0))) return;
  if (!is_from_elsewhere(arrival, hold.receiver) || hold.stream == hold.receiver) return;
  found.emplace_back(hold.stream, Wait{hold.from, came, hold.receiver, Delay::late_receiver});
}

Waits find_late_receivers(const Traffic& traffic, Cores cores) {
  // A task for each stream's arrivals, and one for the holds that are too long for those.
  std::vector<std::vector<HeldUp>> found(traffic.streams.size() + 1);
  cores.for_each(found.size(), [&](std::size_t task) {
    if (task == traffic.streams.size()) {
      for (const Hold& hold : traffic.holds) {
        if (hold.receiver != no_stream) blame_receiver(traffic, hold, found[task]);
      }
      return;
    }
    const auto stream = static_cast<StreamId>(task);
    for (std::uint32_t i = 0; const Arrival& arrival : traffic.streams[stream].arrivals) {
      const Time until = arrival.sent + arrival.blocked * Arrival::blocked_unit;
      blame_receiver(traffic, {arrival.sent, until, arrival.sender, stream, i++}, found[task]);
    }
  });
  Waits waits(traffic.streams.size());
  for (std::vector<HeldUp>& some : found) {
    for (const auto& [stream, wait] : std::exchange(some, {})) waits[stream].push_back(wait);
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

/// Uses up the stream's arrivals and attendances.
void list_waits(StreamId id, StreamTraffic& stream, const std::vector<LastComers>& lasts,
                const std::vector<Wait>& for_receivers, std::vector<Wait>& all) {
  all.clear();
  all.reserve(stream.arrivals.size());
  for (const Arrival& arrival : std::exchange(stream.arrivals, {})) {
    if (!is_from_elsewhere(arrival, id) || arrival.since >= arrival.sent) continue;
    all.emplace_back() = {arrival.since, arrival.sent, arrival.sender, Delay::late_sender};
  }
  merge_in(all, 0);
  const std::size_t for_senders = all.size();
  for (const Attendance& attendance : std::exchange(stream.attendances, {})) {
    add_collective_waits(attendance, lasts[attendance.collective], all);
  }
  merge_in(all, for_senders);
  all.insert(all.end(), for_receivers.begin(), for_receivers.end());
  merge_in(all, all.size() - for_receivers.size());
  separate(all);
}

}  // namespace

Waits find_waits(Traffic& traffic, Cores cores) {
  const std::vector<LastComers> lasts = find_last_comers(traffic);
  Waits waits = find_late_receivers(traffic, cores);
  cores.share_out(waits.size(), [&](Tasks& tasks) {
    std::vector<Wait> all;
    while (const auto stream = tasks.take()) {
      list_waits(static_cast<StreamId>(*stream), traffic.streams[*stream], lasts, waits[*stream],
                 all);
      waits[*stream] = std::vector(all);  // It takes no more room than it needs.
    }
  });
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

#include "model/clocks/links.hpp"

#include <cmath>
#include <queue>
#include <unordered_map>

#include "model/key_index.hpp"

namespace telltale::model {
namespace {

/// Crystals are good to 100 ppm and NTP slews by up to 500; a steeper trend is a growing queue.
constexpr double max_drift = 2e-3;
/// Where every rank talks to every other, a few links say as much about a clock as all would.
constexpr std::size_t max_links = 2'000'000;
constexpr std::size_t min_links_each = 64;

void keep_lower_hull(std::vector<Crossing>& points) {
  const auto place = [](const Crossing& point) { return std::pair(point.sent, point.delay); };
  if (!std::ranges::is_sorted(points, {}, place)) std::ranges::sort(points, {}, place);
  const auto bends_up = [](const Crossing& a, const Crossing& b, const Crossing& c) {
    return (__int128_t{b.sent} - a.sent) * (__int128_t{c.delay} - a.delay) >
           (__int128_t{b.delay} - a.delay) * (__int128_t{c.sent} - a.sent);
  };
  std::size_t size = 0;
  for (const Crossing point : points) {
    if (size > 0 && points[size - 1].sent == point.sent) continue;
    while (size > 1 && !bends_up(points[size - 2], points[size - 1], point)) --size;
    points[size++] = point;
  }
  points.resize(size);
}

/// The links that lead to one clock.
class Incoming {
 public:
  /// It starts no link beyond the `most`-th.
  void add(ClockId from, ClockId to, Time sent, Time arrived, std::size_t most = SIZE_MAX) {
    auto place = places_.find(from);
    if (place == places_.end()) {
      if (from == to || links_.size() >= most) return;
      place = places_.emplace(from, links_.size()).first;
      links_.push_back({from, to});
    }
    std::vector<Crossing>& points = links_[place->second].hull;
    if (points.size() == points.capacity() && points.size() >= 32) {
      keep_lower_hull(points);
      points.reserve(2 * points.size());
    }
    points.push_back({sent, arrived - sent});
  }

  std::vector<Link>& links() { return links_; }

 private:
  std::unordered_map<ClockId, std::size_t> places_;
  std::vector<Link> links_;
};

/// Each member is compared with the first, both ways.
void add_collectives(const Clocks& clocks, const Traffic& traffic, std::span<Incoming> incoming) {
  std::vector<std::pair<ClockId, const Attendance*>> firsts(traffic.collectives);
  for (StreamId stream = 0; stream < traffic.streams.size(); ++stream) {
    const ClockId clock = clocks.of_stream(stream);
    for (const Attendance& attendance : traffic.streams[stream].attendances) {
      if (!attendance.strict) continue;
      auto& [hub, first] = firsts[attendance.collective];
      if (first == nullptr) std::tie(hub, first) = std::pair(clock, &attendance);
      incoming[clock].add(hub, clock, first->begin, attendance.end);
      incoming[hub].add(clock, hub, attendance.begin, first->end);
    }
  }
}

/// How much one clock gains on another in a nanosecond, and by how much that might be out.
struct Gain {
  double rate = 0;
  double doubt = max_drift;
};

/// Of the lines that pass between the two links' crossings, the one with the most room.
std::optional<Gain> gain_between(const Link& out, const Link& back) {
  const Crossing zero = out.hull.front();
  struct Touch {
    double height = HUGE_VAL;
    double time = 0;
  };
  // On the sender's clock, a crossing back is at its arrival and lies below the line.
  const auto lowest = [&](const Link& link, double rate) {
    Touch touch;
    for (const Crossing& point : link.hull) {
      const bool is_out = &link == &out;
      const auto time = static_cast<double>(point.sent + (is_out ? 0 : point.delay) - zero.sent);
      const auto delay =
          static_cast<double>(__int128_t{point.delay} + (is_out ? -zero.delay : zero.delay));
      const double height = delay + (is_out ? -rate : rate) * time;
      if (height < touch.height) touch = {height, time};
    }
    return touch;
  };
  const auto room_grows = [&](double rate) {
    return lowest(back, rate).time > lowest(out, rate).time;
  };
  double low = -max_drift;
  double high = max_drift;
  if (!room_grows(low) || room_grows(high)) return std::nullopt;
  for (int halving = 0; halving < 48; ++halving) {
    const double middle = (low + high) / 2;
    (room_grows(middle) ? low : high) = middle;
  }
  const double room = lowest(out, low).height + lowest(back, low).height;
  const Time lasted =
      std::min(out.hull.back().sent - zero.sent, back.hull.back().sent - back.hull.front().sent);
  return Gain{low, (std::abs(room) + 1) / (static_cast<double>(lasted) + 1)};
}

/// Takes the quickest crossings to be equally quick throughout: the slope of the hull at half-time.
Gain gain_along(const Link& link) {
  const std::vector<Crossing>& hull = link.hull;
  if (hull.size() < 2) return {};
  const Time lasted = hull.back().sent - hull.front().sent;
  const auto after =
      std::ranges::upper_bound(hull, hull.front().sent + lasted / 2, {}, &Crossing::sent);
  const auto width = static_cast<double>(after->sent - (after - 1)->sent);
  const double rate = static_cast<double>(__int128_t{after->delay} - (after - 1)->delay) / width;
  if (std::abs(rate) > max_drift) return {};
  constexpr double usual_jitter = 20'000;
  return {rate, std::min(usual_jitter / width, max_drift)};
}

}  // namespace

std::vector<Link> find_links(const Clocks& clocks, const Traffic& traffic, Cores cores) {
  std::vector<Incoming> incoming(clocks.size());
  const std::size_t most = std::max(min_links_each, max_links / clocks.size());
  cores.for_each(clocks.size(), [&](ClockId to) {
    each_crossing_to(to, clocks, traffic, [&](const Arrival& arrival, ClockId from) {
      incoming[to].add(from, to, arrival.sent, arrival.time, most);
    });
  });
  add_collectives(clocks, traffic, incoming);
  cores.for_each(clocks.size(), [&](ClockId to) {
    for (Link& link : incoming[to].links()) keep_lower_hull(link.hull);
  });
  std::vector<Link> links;
  for (Incoming& own : incoming) std::ranges::move(own.links(), std::back_inserter(links));
  return links;
}

std::vector<double> find_drifts(std::size_t clocks, std::span<const Link> links,
                                std::span<const ClockId> roots, Cores cores) {
  struct Neighbour {
    ClockId clock;
    double pace;  ///< Its nanoseconds for one of ours.
    double variance;
  };
  std::vector<std::vector<Neighbour>> neighbours(clocks);
  KeyIndex index;
  for (const Link& link : links) index[{link.from, link.to}];
  std::vector<Gain> gains(links.size());
  cores.for_each(links.size(), [&](std::size_t i) {
    const std::uint32_t back = index.find({links[i].to, links[i].from});
    const auto both = back < links.size() ? gain_between(links[i], links[back]) : std::nullopt;
    gains[i] = both ? *both : gain_along(links[i]);
  });
  for (std::size_t i = 0; i < links.size(); ++i) {
    const Link& link = links[i];
    const Gain gain = gains[i];
    neighbours[link.from].push_back({link.to, 1 + gain.rate, gain.doubt * gain.doubt});
    neighbours[link.to].push_back({link.from, 1 / (1 + gain.rate), gain.doubt * gain.doubt});
  }

  // Each clock takes its pace along the least doubtful chain of links from its root.
  std::vector<double> drifts(clocks);
  std::vector<double> variances(clocks, HUGE_VAL);
  using Reached = std::pair<double, ClockId>;
  std::priority_queue<Reached, std::vector<Reached>, std::greater<>> queue;
  for (const ClockId root : roots) queue.emplace(variances[root] = 0, root);
  while (!queue.empty()) {
    const auto [variance, clock] = queue.top();
    queue.pop();
    if (variance > variances[clock]) continue;
    for (const Neighbour& next : neighbours[clock]) {
      if (variance + next.variance >= variances[next.clock]) continue;
      drifts[next.clock] = std::clamp((1 + drifts[clock]) / next.pace - 1, -max_drift, max_drift);
      queue.emplace(variances[next.clock] = variance + next.variance, next.clock);
    }
  }
  return drifts;
}

}  // namespace telltale::model

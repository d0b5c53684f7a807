#include "model/clocks/offsets.hpp"

#include <cmath>
#include <deque>

namespace telltale::model {
namespace {

/// The value at `to` is at least that at this edge's start, less `slack`.
struct Bound {
  ClockId to;
  double slack;
};
using Bounds = std::vector<std::vector<Bound>>;

constexpr ClockId no_cause = ~ClockId{0};

bool has_cycle(const std::vector<ClockId>& causes) {
  std::vector<ClockId> walked_from(causes.size(), no_cause);
  for (ClockId start = 0; start < causes.size(); ++start) {
    ClockId at = start;
    for (; at != no_cause && walked_from[at] == no_cause; at = causes[at]) walked_from[at] = start;
    if (at != no_cause && walked_from[at] == start) return true;
  }
  return false;
}

/// Raises values as little as will meet every bound (Bellman-Ford). False if they would rise for
/// ever, which shows as a cycle among the causes of each one's last rise.
bool raise_to_bounds(const Bounds& bounds, std::vector<double>& values) {
  std::deque<ClockId> queue;
  std::vector<bool> queued(values.size(), true);
  std::vector<ClockId> causes(values.size(), no_cause);
  for (ClockId clock = 0; clock < values.size(); ++clock) queue.push_back(clock);
  for (std::size_t rises = 0; !queue.empty(); queue.pop_front()) {
    const ClockId from = queue.front();
    queued[from] = false;
    for (const auto [to, slack] : bounds[from]) {
      if (values[from] - slack <= values[to]) continue;
      values[to] = values[from] - slack;
      causes[to] = from;
      if (++rises % values.size() == 0 && has_cycle(causes)) return false;
      if (!queued[to]) queue.push_back(to);
      queued[to] = true;
    }
  }
  return true;
}

/// In whole nanoseconds, so that sums are exact.
double least_delay(const Link& link, std::span<const trace::Correction> corrections) {
  const auto drifted = [&](ClockId clock, Time time) {
    const trace::Correction& correction = corrections[clock];
    return correction.drift * static_cast<double>(time - correction.origin);
  };
  double least = HUGE_VAL;
  for (const auto [sent, delay] : link.hull) {
    least = std::min(least, static_cast<double>(delay) + drifted(link.to, sent + delay) -
                                drifted(link.from, sent));
  }
  return std::floor(least);
}

}  // namespace

bool find_offsets(std::span<const Link> links, std::span<const ClockId> roots, double tolerance,
                  std::span<trace::Correction> corrections) {
  const std::size_t count = corrections.size();
  Bounds forwards(count);
  Bounds backwards(count);
  for (const Link& link : links) {
    const double slack = least_delay(link, corrections) + tolerance;
    forwards[link.from].push_back({link.to, slack});
    backwards[link.to].push_back({link.from, slack});
  }
  std::vector<double> least(count, -HUGE_VAL);
  for (const ClockId root : roots) least[root] = 0;
  std::vector<double> negated_greatest = least;
  if (!raise_to_bounds(forwards, least) || !raise_to_bounds(backwards, negated_greatest))
    return false;

  std::vector<double> offsets(count);
  for (std::size_t i = 0; i < count; ++i) {
    const double greatest = -negated_greatest[i];
    const double nearest = std::min(std::max(0.0, least[i]), greatest);
    const bool untouched = nearest == 0 && corrections[i].drift == 0;
    const bool enclosed = std::isfinite(least[i]) && std::isfinite(greatest);
    offsets[i] = enclosed && !untouched ? std::floor((least[i] + greatest) / 2) : nearest;
  }
  if (!raise_to_bounds(forwards, offsets)) return false;
  for (std::size_t i = 0; i < count; ++i) {
    constexpr auto limit = static_cast<double>(time_limit);
    corrections[i].offset = static_cast<Time>(std::clamp(offsets[i], -limit, limit));
  }
  return true;
}

}  // namespace telltale::model

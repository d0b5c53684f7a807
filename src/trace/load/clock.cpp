#include "trace/load/clock.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

namespace telltale::trace {
namespace {

using format::SyncEntry;

/// 73 years. Sync points and extrapolation each stay within it, and the shift within twice that.
constexpr Time clock_reach = (Time{1} << 61) - 1;

/// Nanoseconds a tick, or 0 unless that is a counter of 1 MHz to 1 THz going forwards.
double plausible_rate(const SyncEntry& from, const SyncEntry& to) {
  if (to.ticks <= from.ticks || to.monotonic <= from.monotonic) return 0;
  const double rate = static_cast<double>(to.monotonic - from.monotonic) /
                      static_cast<double>(to.ticks - from.ticks);
  return rate >= 1e-3 && rate <= 1020 ? rate : 0;
}

bool near_rate(double rate, double usual, double tolerance) {
  return std::abs(rate - usual) <= usual * tolerance;
}

/// The rate that held for the most time, which a few false points or steps do not move.
double usual_rate(std::span<const SyncEntry> points) {
  std::vector<std::pair<double, Time>> rates;
  Time total = 0;
  for (std::size_t i = 1; i < points.size(); ++i) {
    const double rate = plausible_rate(points[i - 1], points[i]);
    if (rate == 0) continue;
    rates.emplace_back(rate, points[i].monotonic - points[i - 1].monotonic);
    total += rates.back().second;
  }
  std::sort(rates.begin(), rates.end());
  Time seen = 0;
  for (const auto& [rate, lasted] : rates) {
    seen += lasted;
    if (seen >= total - seen) return rate;
  }
  return 0;
}

/// A point that runs ahead would, once believed, make all the true ones after it seem to go back.
bool runs_ahead(const SyncEntry* before, const SyncEntry& point, const SyncEntry& after,
                double usual) {
  if (before == nullptr) return usual != 0 && plausible_rate(point, after) == 0;
  return after.ticks <= point.ticks && near_rate(plausible_rate(*before, after), usual, 0.01);
}

std::vector<SyncEntry> sound_points(std::span<const SyncEntry> points, double usual) {
  std::vector<SyncEntry> sound;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const SyncEntry* before = sound.empty() ? nullptr : &sound.back();
    if (before != nullptr && plausible_rate(*before, points[i]) == 0) continue;
    if (i + 1 < points.size() && runs_ahead(before, points[i], points[i + 1], usual)) continue;
    sound.push_back(points[i]);
  }
  return sound;
}

}  // namespace

Clock::Clock(std::span<const SyncEntry> syncs, Time shift)
    : shift_(std::clamp(shift, -2 * clock_reach, 2 * clock_reach)) {
  while (!syncs.empty() && syncs.front().monotonic < -clock_reach) syncs = syncs.subspan(1);
  while (!syncs.empty() && syncs.back().monotonic > clock_reach) {
    syncs = syncs.first(syncs.size() - 1);
  }
  std::optional<Time> given_up;
  if (syncs.size() > 1 && syncs.back().ticks == format::counter_given_up) {
    given_up = syncs.back().monotonic;
  }
  const double usual = usual_rate(syncs);
  std::vector<SyncEntry> points = sound_points(syncs, usual);
  calibrated_ = points.size() >= 2;
  if (points.empty()) points.emplace_back();
  const SyncEntry& first = points.front();
  const SyncEntry& last = points.back();

  // The longest baseline gives the best rate, unless the counter stepped somewhere along it.
  std::uint64_t rate = std::uint64_t{1} << fraction_bits;
  if (calibrated_) {
    rate = usual == 0 || near_rate(plausible_rate(first, last), usual, 0.001)
               ? rate_between(first, last)
               : static_cast<std::uint64_t>(std::ldexp(usual, fraction_bits));
  }
  const auto ticks_in = [&](Time time) {
    return static_cast<std::uint64_t>(std::min<__uint128_t>(
        (static_cast<__uint128_t>(time) << fraction_bits) / rate, ~std::uint64_t{0}));
  };
  const std::uint64_t reach = ticks_in(clock_reach);
  const auto lasts = [&](std::uint64_t ticks) { return Segment{0, 0, 0, rate}.at(ticks); };

  const std::uint64_t before = std::min(first.ticks, reach);
  const Time dawn = from_monotonic(first.monotonic) - lasts(before);
  add_segment(0, dawn, 0);
  add_segment(first.ticks - before, dawn, rate);
  for (std::size_t i = 0; i < points.size(); ++i) {
    add_segment(points[i].ticks, from_monotonic(points[i].monotonic),
                i + 1 < points.size() ? rate_between(points[i], points[i + 1]) : rate);
  }
  std::uint64_t after = std::min(~last.ticks, reach);
  if (given_up) after = std::min(after, ticks_in(std::max<Time>(*given_up - last.monotonic, 0)));
  add_segment(last.ticks + after, from_monotonic(last.monotonic) + lasts(after), 0);
}

/// Rounded up, so that whole nanoseconds come out whole, unless that would pass the next point.
std::uint64_t Clock::rate_between(const SyncEntry& from, const SyncEntry& to) {
  const std::uint64_t ticks = to.ticks - from.ticks;
  const __uint128_t scaled = static_cast<__uint128_t>(to.monotonic - from.monotonic)
                             << fraction_bits;
  return static_cast<std::uint64_t>((scaled + (ticks >> fraction_bits == 0 ? ticks - 1 : 0)) /
                                    ticks);
}

void Clock::add_segment(std::uint64_t first, Time start, std::uint64_t rate) {
  if (!segments_.empty() && segments_.back().first == first) segments_.pop_back();
  if (!segments_.empty()) segments_.back().last = first - 1;
  segments_.push_back({first, ~std::uint64_t{0}, start, rate});
}

const Clock::Segment& Clock::segment_of(std::uint64_t ticks) const {
  return *std::partition_point(segments_.begin(), segments_.end(),
                               [&](const Segment& segment) { return segment.last < ticks; });
}

/// The usual block: its stamps rise, and lie close together in one segment. False for any other.
bool Clock::convert_rising(std::span<const std::uint64_t> ticks, Time floor, Time* times) const {
  const Segment& segment = segment_of(ticks.front());
  const Time start = segment.at(ticks.front());
  if (start < floor || !segment.holds(ticks.back()) ||
      ticks.back() - ticks.front() > format::Line::reach) {
    return false;
  }
  const std::uint64_t fraction =
      (ticks.front() - segment.first) * segment.rate % (std::uint64_t{1} << fraction_bits);
  return format::best_kernels().follow_line(
      ticks, {ticks.front(), static_cast<std::uint64_t>(start), fraction, segment.rate},
      reinterpret_cast<std::uint64_t*>(times));
}

void Clock::from_ticks(std::span<const std::uint64_t> ticks, Time floor, Time* times) const {
  if (ticks.empty() || convert_rising(ticks, floor, times)) return;
  for (std::size_t i = 0; i < ticks.size();) {
    const Segment segment = segment_of(ticks[i]);
    floor = times[i] = std::max(floor, segment.at(ticks[i]));
    // The same as `at` where the ticks can be scaled up first, which spares a 128-bit shift.
    const std::uint64_t reach =
        std::min(segment.last - segment.first, (std::uint64_t{1} << fraction_bits) - 1);
    for (++i; i < ticks.size() && ticks[i] - segment.first <= reach; ++i) {
      const __uint128_t scaled = (ticks[i] - segment.first) << (64 - fraction_bits);
      floor = times[i] =
          std::max(floor, segment.start + static_cast<Time>(scaled * segment.rate >> 64));
    }
  }
}

void Clock::durations(std::span<const std::uint64_t> ends, const std::uint64_t* lengths,
                      Time* durations) const {
  const Segment* segment = segments_.data();
  for (std::size_t i = 0; i < ends.size(); ++i) {
    // A counter that stepped back inside the span leaves a negative length.
    const bool negative = static_cast<std::int64_t>(lengths[i]) < 0;
    const std::uint64_t start = ends[i] - (negative ? 0 : std::min(lengths[i], ends[i]));
    if (!segment->holds(ends[i])) segment = &segment_of(ends[i]);
    durations[i] =
        minus(segment->at(ends[i]), segment->holds(start) ? segment->at(start) : from_ticks(start));
  }
}

}  // namespace telltale::trace

#include "analysis/heap/growth.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/units.hpp"

namespace telltale::analysis::heap {
namespace {

constexpr Time steady_parts = 6;
constexpr std::size_t least_points = 5;
/// A shorter run is all start-up.
constexpr Time shortest_run = 50'000'000;

/// The least size in each part of the steady state, which is immune to a healthy heap's sawtooth.
std::vector<Sample> floors_of(std::span<const Sample> sizes, Period run) {
  const Period steady{run.from + run.length() / 3, run.to - run.length() / 10};
  const auto part_of = [&](Time time) {
    return (time - steady.from) / (steady.length() / steady_parts + 1);
  };
  std::vector<Sample> floors;
  for (const Sample& size : sizes) {
    if (size.time < steady.from || size.time >= steady.to) continue;
    if (floors.empty() || part_of(floors.back().time) != part_of(size.time)) {
      floors.push_back(size);
    } else if (size.bytes < floors.back().bytes) {
      floors.back() = size;
    }
  }
  return floors;
}

/// For sizes too sparse to have floors: a collector that doubles its heap runs ever more rarely.
/// Two that come together, as at exit, count as one.
std::vector<Sample> last_few(std::span<const Sample> sizes, Period run) {
  const Time apart = (sizes.back().time - run.from) / 40;
  std::vector<Sample> few;
  for (auto size = sizes.rbegin(); size != sizes.rend() && few.size() < least_points; ++size) {
    if (few.empty() || few.back().time - size->time > apart) few.push_back(*size);
  }
  std::ranges::reverse(few);
  return few;
}

}  // namespace

std::string Growth::text() const {
  return fmt::format(
      "from {} to {} in {}, or {} a second", format_size(from.bytes), format_size(to.bytes),
      format_duration(static_cast<double>(to.time - from.time)), format_size(rate()));
}

std::optional<Growth> steady_growth(std::span<const Sample> sizes, Period run) {
  if (sizes.size() < least_points) return {};
  run.from = std::min(run.from, sizes.front().time);
  if (run.length() < shortest_run || sizes.back().time - run.from < run.length() / 2) return {};
  std::vector<Sample> points = floors_of(sizes, run);
  if (points.size() < least_points) points = last_few(sizes, run);
  std::size_t first = points.size() - 1;
  while (first != 0 && points[first - 1].bytes < points[first].bytes &&
         points[first - 1].time < points[first].time) {
    --first;
  }
  if (points.size() - first < least_points) return {};
  const Sample middle = points[(first + points.size()) / 2];
  const bool levels_off =
      Growth{middle, points.back()}.rate() < Growth{points[first], middle}.rate() / 2;
  const Growth growth{points[first], points.back()};
  if (levels_off || growth.bytes() < growth.from.bytes / 50) return {};
  return growth;
}

model::Finding growth_finding(std::string kind, const Growth& growth, std::uint64_t total,
                              Period run) {
  const double added = growth.rate() * static_cast<double>(run.length()) / 1e9;
  return {
      .kind = std::move(kind),
      .evidence = {{"from_bytes", growth.from.bytes},
                   {"to_bytes", growth.to.bytes},
                   {"over_ns", growth.to.time - growth.from.time}},
      .cost = {.bytes = growth.bytes(), .share = std::min(1.0, added / static_cast<double>(total))},
      .time = growth.from.time};
}

}  // namespace telltale::analysis::heap

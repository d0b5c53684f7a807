#include "formats/mps/clock.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <stdexcept>
#include <utility>

#include "formats/common/input/words.hpp"

namespace telltale::import::mps {
namespace {

constexpr std::array<std::pair<const char*, double>, 5> rate_units{
    {{"GHz", 1e9}, {"MHz", 1e6}, {"kHz", 1e3}, {"Hz", 1}, {"", 1}}};

constexpr bool is_plausible_rate(double rate) { return rate >= 1e3 && rate <= 1e12; }

}  // namespace

// clock() is CPU time, which stands still while the process waits. Such intervals give far too high
// a rate, so the median serves where first-to-last would not.
std::optional<Rate> estimate_rate(std::vector<Sync> syncs, double clocks_per_second) {
  std::ranges::stable_sort(syncs, {}, &Sync::ticks);
  const auto same_clock = [](const Sync& a, const Sync& b) { return a.clock == b.clock; };
  syncs.erase(std::unique(syncs.begin(), syncs.end(), same_clock), syncs.end());
  std::vector<double> rates;
  for (std::size_t i = 1; i < syncs.size(); ++i) {
    if (syncs[i].clock < syncs[i - 1].clock) continue;  // A 32-bit clock() wrapped.
    const double rate = static_cast<double>(syncs[i].ticks - syncs[i - 1].ticks) *
                        clocks_per_second /
                        static_cast<double>(syncs[i].clock - syncs[i - 1].clock);
    if (is_plausible_rate(rate)) rates.push_back(rate);
  }
  if (rates.empty()) return std::nullopt;
  std::ranges::sort(rates);
  return Rate{(rates[(rates.size() - 1) / 2] + rates[rates.size() / 2]) / 2,
              fmt::format("estimated from CPU time, as the median over {} interval{} between clock "
                          "syncs",
                          rates.size(), rates.size() == 1 ? "" : "s")};
}

double parse_rate(std::string_view text) {
  const std::string_view typed = trimmed(text);
  const char* const end = typed.data() + typed.size();
  double number = 0;
  const std::string unit(trimmed({std::from_chars(typed.data(), end, number).ptr, end}));
  for (const auto& [name, scale] : rate_units) {
    if (strcasecmp(unit.c_str(), name) == 0 && is_plausible_rate(number * scale)) {
      return number * scale;
    }
  }
  throw std::invalid_argument(
      fmt::format("'{}' is not a rate from 1kHz to 1000GHz, such as 2.6GHz or 2600000000", text));
}

std::string format_rate(double ticks_per_second) {
  const auto* unit = rate_units.begin();
  while (unit->second > std::max(ticks_per_second, 1.0)) ++unit;
  return fmt::format("{:.5g} {}", ticks_per_second / unit->second, unit->first);
}

}  // namespace telltale::import::mps

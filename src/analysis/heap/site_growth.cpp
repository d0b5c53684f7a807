// Which sites grow in the steady state. docs/heap.md states the thresholds.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/heap/profile.hpp"
#include "base/units.hpp"

namespace telltale::analysis::heap {
namespace {

constexpr std::uint64_t least_ranked_growth = 64 << 10;
constexpr std::size_t most_growth_findings = 3;

struct SiteHistory {
  std::vector<std::pair<std::size_t, std::int64_t>> changes;  ///< Each with its round's number.
  std::map<std::uint32_t, std::uint64_t> by_stack;            ///< Bytes at the last round.
};

std::map<std::string, SiteHistory> site_histories(const trace::Reader& reader,
                                                  const Profile& profile,
                                                  model::Symbolizer& symbolizer) {
  std::map<std::string, SiteHistory> histories;
  std::map<std::pair<std::uint32_t, std::uint32_t>, SiteHistory*> known;
  for (std::size_t round = 0; round < profile.rounds.size(); ++round) {
    for (const auto [site, stack, bytes] : profile.rounds[round].changes) {
      const auto [entry, is_new] = known.try_emplace({site, stack});
      if (is_new) {
        const auto name = site_name(reader, symbolizer, profile.process, site, stack);
        if (name) entry->second = &histories[*name];
      }
      if (entry->second == nullptr) continue;
      entry->second->changes.emplace_back(round, bytes);
      entry->second->by_stack[stack] += bytes;
    }
  }
  return histories;
}

std::vector<Sample> sizes_of(const SiteHistory& history, const std::vector<Round>& rounds) {
  std::vector<Sample> sizes;
  std::uint64_t bytes = 0;
  auto change = history.changes.begin();
  for (std::size_t round = 0; round < rounds.size(); ++round) {
    for (; change != history.changes.end() && change->first == round; ++change)
      bytes += change->second;
    sizes.push_back({rounds[round].time, bytes});
  }
  return sizes;
}

/// Whether the site only takes the place of others, as when a full cache replaces its entries: the
/// rest of the heap then shrinks, and steadily too.
bool replaces_others(const Growth& growth, std::vector<Sample> sizes, const Profile& profile) {
  const std::uint64_t most = std::ranges::max_element(profile.rounds, {}, &Round::live)->live;
  for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i].bytes += most - profile.rounds[i].live;
  const std::optional<Growth> given_up = steady_growth(sizes, profile.bounds);
  return given_up && 4 * given_up->rate() >= 3 * growth.rate();
}

}  // namespace

std::vector<GrowingSite> growing_sites(const trace::Reader& reader, const Profile& profile,
                                       model::Symbolizer& symbolizer) {
  std::vector<GrowingSite> sites;
  for (const auto& [name, history] : site_histories(reader, profile, symbolizer)) {
    const std::vector<Sample> sizes = sizes_of(history, profile.rounds);
    const std::optional<Growth> growth = steady_growth(sizes, profile.bounds);
    if (!growth || growth->bytes() < least_ranked_growth) continue;
    const double standard_error = std::sqrt(static_cast<double>(profile.stack_interval) *
                                            static_cast<double>(growth->to.bytes));
    if (static_cast<double>(growth->bytes()) < 3 * standard_error) continue;
    if (replaces_others(*growth, sizes, profile)) continue;
    const auto heaviest = std::ranges::max_element(history.by_stack, {},
                                                   [](const auto& entry) { return entry.second; });
    sites.push_back(
        {name, heaviest->first, *growth, std::ranges::max(sizes, {}, &Sample::bytes).bytes});
  }
  std::ranges::stable_sort(sites, std::greater{},
                           [](const GrowingSite& site) { return site.growth.rate(); });
  return sites;
}

std::vector<model::Finding> growth_findings(const Profile& profile,
                                            std::span<const GrowingSite> sites) {
  std::vector<Sample> live;
  std::uint64_t most = std::max(profile.total.at_peak.bytes, profile.peak_resident);
  for (const Round& round : profile.rounds) {
    live.push_back({round.time, round.live});
    most = std::max(most, round.live);
  }
  std::vector<model::Finding> findings;
  const auto add = [&](const Growth& growth) -> model::Finding& {
    model::Finding& finding =
        findings.emplace_back(growth_finding("heap_growth", growth, most, profile.bounds));
    finding.process = profile.process;
    finding.advice =
        "If the program should have reached a steady state, this is a leak or an unbounded cache. ";
    return finding;
  };
  for (const GrowingSite& site : sites) {
    if (site.growth.bytes() < least_growth || findings.size() == most_growth_findings) continue;
    model::Finding& finding = add(site.growth);
    finding.text = fmt::format(
        "Memory from {} keeps growing: it reached {}{}, and in the steady state went {}.",
        site.name, profile.stack_interval != 0 ? "about " : "", format_size(site.highest),
        site.growth.text());
    finding.advice += "Look for a path on which what is allocated there is never released.";
    finding.evidence.insert(finding.evidence.end(),
                            {{"site", site.name}, {"highest_bytes", site.highest}});
  }
  const std::optional<Growth> whole = steady_growth(live, profile.bounds);
  if (findings.empty() && whole && whole->bytes() >= least_growth) {
    model::Finding& finding = add(*whole);
    finding.text =
        fmt::format("The live heap grew steadily {}, and no one site is to blame.", whole->text());
    finding.advice += sites.empty() ? "Record sites, or more stacks (--stacks all)."
                                    : "`telltale heap` ranks the sites that grew.";
  }
  return findings;
}

}  // namespace telltale::analysis::heap

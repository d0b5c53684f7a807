// The findings about how much memory a program held. docs/gc.md states their thresholds.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "analysis/gc/steps.hpp"
#include "base/units.hpp"
#include "domains/os.hpp"

namespace telltale::analysis::gc {
namespace {

using heap::Growth;
using heap::growth_finding;
using heap::least_growth;
using heap::steady_growth;
using Verdict = std::optional<model::Finding>;

/// A collector that sweeps lazily does not know at a collection's end all that it freed. That shows
/// later, as allocation that did not make the heap grow.
std::uint64_t freed_by(const Collection& collection, const Collection* next) {
  if (next == nullptr || !collection.full() || !next->full() || !collection.allocated_by_end ||
      !next->allocated_by_end || next->condemned == 0) {
    return collection.freed();
  }
  const std::uint64_t at_most =
      collection.condemned + (*next->allocated_by_end - *collection.allocated_by_end);
  return std::max(collection.freed(), at_most - std::min(at_most, next->condemned));
}

Verdict low_yield(const ProcessReport& process) {
  std::vector<Period> wasted;
  std::uint64_t known = 0;
  std::uint64_t condemned = 0;
  std::uint64_t freed = 0;
  const std::vector<Collection>& all = process.collections;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i].condemned == 0) continue;
    ++known;
    const std::uint64_t yield = freed_by(all[i], i + 1 < all.size() ? &all[i + 1] : nullptr);
    if (yield >= all[i].condemned / 10) continue;
    wasted.push_back(all[i].period);
    condemned += all[i].condemned;
    freed += yield;
  }
  const Time spent = time_within(Periods(wasted), process.whole);
  const bool most = 2 * spent >= process.collecting;
  if (wasted.size() < 5 || !most || spent == 0 || spent < process.whole.total() / 20) return {};
  return model::Finding{
      .kind = "low_yield",
      .text = fmt::format("{} of {} collections each freed less than a tenth of what they "
                          "condemned: {} of {} in all, for {} of work.",
                          format_count(wasted.size()), format_count(known), format_size(freed),
                          format_size(condemned), format_duration(static_cast<double>(spent))),
      .advice =
          "Start with a larger heap or raise its limit, and remove any explicit calls to "
          "collect.",
      .evidence = {{"collections", wasted.size()},
                   {"of_collections", known},
                   {"condemned_bytes", condemned},
                   {"freed_bytes", freed},
                   {"spent_ns", spent}},
      .cost = {.time = spent, .share = share_of(spent, process.whole.total())},
      .time = wasted.front().from};
}

/// Whether the last full collection left more than one well before it, and that one came after the
/// warm-up. Two that come together, as at exit, say nothing.
bool growth_outlasts(const std::vector<Sample>& after_full, Period run) {
  const auto earlier = std::find_if(
      after_full.rbegin(), after_full.rend(),
      [&](const Sample& full) { return after_full.back().time - full.time > run.length() / 6; });
  return earlier != after_full.rend() && earlier->time - run.from >= run.length() / 3 &&
         after_full.back().bytes >= earlier->bytes + least_growth;
}

/// Old garbage piles up between full collections, so growth after the others proves nothing unless
/// it outlasts two of those.
std::optional<Growth> live_growth(const ProcessReport& process) {
  if (process.collections.empty()) return steady_growth(process.used_floor, process.bounds);
  std::vector<Sample> after_full;
  std::vector<Sample> after_any;
  for (const Collection& collection : process.collections) {
    // Some collectors begin by collecting an empty heap.
    if (!collection.heap_after || collection.heap_after->used == 0) continue;
    after_any.push_back({collection.period.to, collection.heap_after->used});
    if (collection.full()) after_full.push_back(after_any.back());
  }
  if (const auto growth = steady_growth(after_full, process.bounds)) return growth;
  if (!growth_outlasts(after_full, process.bounds)) return {};
  return steady_growth(after_any, process.bounds);
}

Verdict heap_growth(const ProcessReport& process) {
  const std::optional<Growth> growth = live_growth(process);
  if (!growth || growth->bytes() < least_growth) return {};
  model::Finding finding = growth_finding(
      "heap_growth", *growth, std::max(growth->to.bytes, process.peak_resident), process.bounds);
  finding.text = fmt::format("The live heap grew steadily {}.", growth->text());
  finding.advice =
      "If the program should have reached a steady state, this is a leak or an unbounded cache; "
      "where allocations were recorded, `telltale heap` names the sites.";
  return finding;
}

/// Between two samples of the heap nothing is known of its size, so it may have been either.
struct Bracket {
  std::uint64_t least = 0;
  std::uint64_t most = 0;
};
Bracket footprint_at(const ProcessReport& process, Time time) {
  const std::vector<Sample>& sizes = process.footprint;
  if (sizes.empty()) return {};
  const auto next = std::ranges::lower_bound(sizes, time, {}, &Sample::time);
  const std::uint64_t before = next == sizes.begin() ? 0 : std::prev(next)->bytes;
  const std::uint64_t after = next == sizes.end() ? before : next->bytes;
  return {std::min(before, after), std::max(before, after)};
}

/// The resident memory that no recorded heap can account for.
std::vector<Sample> outside_heaps(const ProcessReport& process) {
  std::vector<Sample> outside;
  for (const auto [time, resident] : process.resident_floor) {
    // A collected heap is sampled only now and then, and may have grown since the last time.
    if (!process.collections.empty() && !process.footprint.empty() &&
        time > process.footprint.back().time) {
      break;
    }
    outside.push_back({time, resident - std::min(resident, footprint_at(process, time).most)});
  }
  return outside;
}

/// The kind of mapping that has half of the growth, if the watcher saw one.
std::optional<std::int64_t> growing_mappings(const Source& source, const ProcessReport& process,
                                             const Growth& growth) {
  std::map<std::int64_t, std::vector<Sample>> by_kind;
  source.each<domains::os::Mappings>(
      [&](const trace::Event& event, const domains::os::Mappings& mappings) {
        const bool anonymous = mappings.kind >= 0 && mappings.kind <= TELLTALE_OS_ANONYMOUS;
        if (event.process() != process.id || !anonymous || event.time() > growth.to.time) return;
        std::vector<Sample>& sizes = by_kind[mappings.kind];
        if (event.time() <= growth.from.time) sizes.clear();
        sizes.push_back({bounded(event.time()), mappings.resident});
      });
  for (const auto& [kind, sizes] : by_kind) {
    const Growth own{sizes.front(), sizes.back()};
    const bool grew = own.to.bytes > own.from.bytes && own.to.time > own.from.time;
    if (grew && 2 * own.rate() > growth.rate()) return kind;
  }
  return {};
}

/// The site whose mappings grew fastest, if they have room for half of the growth.
std::optional<heap::GrowingSite> mapping_site(const Source& source, const ProcessReport& process,
                                              const Growth& growth, Evidence& evidence) {
  const auto mapped = evidence.mappings().find(process.id);
  if (mapped == evidence.mappings().end()) return {};
  const auto sites = heap::growing_sites(source.reader, mapped->second, evidence.symbolizer);
  if (sites.empty() || 2 * sites.front().growth.rate() < growth.rate()) return {};
  return sites.front();
}

Verdict unseen_growth(const Source& source, const ProcessReport& process, Evidence& evidence) {
  const std::vector<Sample> outside = outside_heaps(process);
  const std::optional<Growth> growth = steady_growth(outside, process.bounds);
  if (!growth || growth->bytes() < 4 * least_growth) return {};
  // A growing heap takes its allocator's headers and slack along with it.
  const std::uint64_t heap_before = footprint_at(process, growth->from.time).least;
  if (heap_before + growth->bytes() < footprint_at(process, growth->to.time).most) return {};

  model::Finding finding =
      growth_finding("unseen_growth", *growth, process.peak_resident, process.bounds);
  const std::uint64_t highest = std::ranges::max(outside, {}, &Sample::bytes).bytes;
  finding.evidence.emplace_back("highest_bytes", highest);
  if (process.footprint.empty()) {
    finding.text = fmt::format("Resident memory grew steadily {}, and no heap's size was recorded.",
                               growth->text());
    finding.advice = "Record with --probe malloc, or the runtime's own probe, to see who holds it.";
  } else {
    finding.text = fmt::format(
        "Resident memory outside every recorded heap keeps growing: it reached {}, and in the "
        "steady state went {}.",
        format_size(highest), growth->text());
    finding.advice =
        "Look for threads that are never joined, mappings that are never unmapped, and a runtime "
        "or library with a heap of its own. `telltale heap` lists any recorded mappings.";
  }
  if (const auto kind = growing_mappings(source, process, *growth)) {
    constexpr std::array places{"malloc's own arenas", "threads' stacks", "anonymous mappings"};
    finding.text += fmt::format(" Most of it is in {}.", places.at(*kind));
    finding.evidence.emplace_back("mapping", telltale_os_mapping_kinds[*kind].name);
  }
  if (const auto site = mapping_site(source, process, *growth, evidence)) {
    finding.text += fmt::format(" Mappings made by {} grew with it, to {}.", site->name,
                                format_size(site->highest));
    finding.evidence.emplace_back("site", site->name);
  }
  return finding;
}

Verdict fragmentation(const ProcessReport& process) {
  const Slack& slack = process.slack;
  if (slack.total < std::max(20 * millisecond, process.bounds.length() / 10)) return {};
  const std::uint64_t wasted = slack.held - slack.live;
  return model::Finding{
      .kind = "fragmentation",
      .text =
          fmt::format("At {}, the heap kept {} {} but only {} was live, and it stayed far above "
                      "its live size for {}. That points to fragmentation, not a leak.",
                      format_time(slack.widest.from), format_size(slack.held),
                      slack.held_is_resident ? "resident" : "committed", format_size(slack.live),
                      format_duration(static_cast<double>(slack.total))),
      .advice =
          "A few live objects may pin many pages: put objects that die together in an arena. "
          "Give free memory back after a burst (malloc_trim, or a compacting collection).",
      .evidence = {{"live_bytes", slack.live},
                   {slack.held_is_resident ? "resident_bytes" : "committed_bytes", slack.held},
                   {"for_ns", slack.total}},
      .cost = {.bytes = wasted,
               .share = share_of(wasted, std::max(slack.held, process.peak_resident)) *
                        share_of(slack.total, process.bounds.length())},
      .time = slack.widest.from};
}

/// Without figures for each generation, an older collection is taken to have condemned a nursery
/// of the usual size, and all of that to have died: an underestimate.
std::uint64_t died_old(const ProcessReport& process, std::uint64_t usual_nursery) {
  std::uint64_t died = 0;
  for (const auto& [generation, yield] : process.generations) {
    if (generation > 0) died += yield.condemned - std::min(yield.condemned, yield.surviving);
  }
  if (!process.generations.empty()) return died;
  for (const Collection& collection : process.collections) {
    if (collection.generation == 0) continue;
    died += collection.freed() - std::min(collection.freed(), usual_nursery);
  }
  return died;
}

Verdict premature_promotion(const ProcessReport& process) {
  std::uint64_t minor = 0;
  std::uint64_t condemned = 0;
  std::uint64_t promoted = 0;
  for (const Collection& collection : process.collections) {
    if (collection.generation != 0) continue;
    ++minor;
    condemned += collection.condemned;
    promoted += collection.promoted;
  }
  if (minor < 5 || promoted == 0 || promoted < condemned / 10) return {};
  const std::uint64_t died = std::min(promoted, died_old(process, condemned / minor));
  if (died < promoted / 2) return {};
  return model::Finding{
      .kind = "premature_promotion",
      .text = fmt::format("Nursery collections promoted {}, {} of what they condemned, and at "
                          "least {} of that then died in an older generation.",
                          format_size(promoted), format_share(share_of(promoted, condemned)),
                          format_share(share_of(died, promoted))),
      .advice = "Enlarge the nursery, or keep objects there for more than one collection.",
      .evidence = {{"condemned_bytes", condemned},
                   {"promoted_bytes", promoted},
                   {"died_old_bytes", died}},
      .cost = {.bytes = died,
               .share =
                   share_of(died, condemned) * share_of(process.paused, process.bounds.length())},
      .time = process.collections.front().period.from};
}

}  // namespace

void judge_memory(const Source& source, const ProcessReport& process, Evidence& evidence,
                  Report& report) {
  for (Verdict verdict :
       {low_yield(process), heap_growth(process), unseen_growth(source, process, evidence),
        fragmentation(process), premature_promotion(process)}) {
    if (!verdict) continue;
    verdict->process = process.id;
    report.findings.push_back(std::move(*verdict));
  }
}

}  // namespace telltale::analysis::gc

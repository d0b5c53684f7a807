// The rules that turn a process's figures into findings. docs/gc.md states their thresholds.
#include <algorithm>
#include <array>

#include "analysis/gc/steps.hpp"

namespace telltale::analysis::gc {
namespace {

using Kind = Finding::Kind;
using Verdict = std::optional<Finding>;

constexpr Time millisecond = 1'000'000;
constexpr std::uint64_t mebibyte = 1 << 20;

std::int64_t figure(std::uint64_t number) { return static_cast<std::int64_t>(number); }

Verdict straggler(const ProcessReport& process) {
  const auto worst = std::max_element(
      process.lateness.begin(), process.lateness.end(),
      [](const auto& a, const auto& b) { return a.second.total < b.second.total; });
  if (worst == process.lateness.end()) return {};
  const SpanTotal& late = worst->second;
  Time paused = 0;
  Time longest = 0;
  for (const Pause& pause : process.pauses) {
    paused += pause.duration;
    longest = std::max(longest, pause.duration);
  }
  const bool habitual = late.longest >= millisecond && late.total >= paused / 4;
  const bool made_the_worst = late.longest >= 20 * millisecond && late.longest >= longest / 2;
  if (!habitual && !made_the_worst) return {};
  return Finding{.kind = Kind::straggler,
                 .time = late.longest_at,
                 .thread = worst->first,
                 .evidence = {{"times_last", figure(late.count)},
                              {"safepoints", figure(process.safepoints.count)},
                              {"late_ns", late.total},
                              {"latest_ns", late.longest},
                              {"paused_ns", paused}}};
}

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
  const Time spent = Periods(wasted).total_outside(process.lost);
  const bool most = 2 * spent >= process.collecting;
  if (wasted.size() < 5 || !most || spent < process.measured / 20) return {};
  return Finding{.kind = Kind::low_yield,
                 .time = wasted.front().from,
                 .evidence = {{"collections", figure(wasted.size())},
                              {"of_collections", figure(known)},
                              {"condemned_bytes", figure(condemned)},
                              {"freed_bytes", figure(freed)},
                              {"spent_ns", spent}}};
}

constexpr std::size_t growth_steps = 6;

Verdict steady_growth(const ProcessReport& process, const std::vector<Sample>& sizes) {
  if (sizes.size() < growth_steps) return {};
  // The floor of each part is immune to the sawtooth of a healthy heap.
  std::array<Sample, growth_steps> floors;
  for (std::size_t i = 0; i < growth_steps; ++i) {
    floors[i] =
        *std::min_element(sizes.begin() + figure(sizes.size() * i / growth_steps),
                          sizes.begin() + figure(sizes.size() * (i + 1) / growth_steps),
                          [](const Sample& a, const Sample& b) { return a.bytes < b.bytes; });
    if (i != 0 && floors[i].bytes <= floors[i - 1].bytes) return {};
  }
  const Sample first = floors.front();
  const Sample last = floors.back();
  const std::uint64_t growth = last.bytes - first.bytes;
  const bool large = growth >= mebibyte && growth >= first.bytes / 5;
  const bool not_warm_up = last.bytes - floors[growth_steps / 2].bytes >= growth / 5 &&
                           sizes.back().time - process.bounds.from >= process.bounds.length() / 3;
  if (!large || !not_warm_up) return {};
  return Finding{.kind = Kind::heap_growth,
                 .time = first.time,
                 .evidence = {{"from_bytes", figure(first.bytes)},
                              {"to_bytes", figure(last.bytes)},
                              {"over_ns", last.time - first.time}}};
}

/// Whether the last full collection left more than one well before it. Two that come together, as
/// at exit, say nothing.
bool growth_outlasts(const std::vector<Sample>& after_full, Time run_length) {
  const auto earlier =
      std::find_if(after_full.rbegin(), after_full.rend(), [&](const Sample& full) {
        return after_full.back().time - full.time > run_length / figure(growth_steps);
      });
  return earlier != after_full.rend() && after_full.back().bytes >= earlier->bytes + mebibyte;
}

/// Old garbage piles up between full collections, so growth after the others proves nothing unless
/// it outlasts two of those.
Verdict heap_growth(const ProcessReport& process) {
  if (process.collections.empty()) return steady_growth(process, process.used_floor);
  std::vector<Sample> after_full;
  std::vector<Sample> after_any;
  for (const Collection& collection : process.collections) {
    // Some collectors begin by collecting an empty heap.
    if (!collection.heap_after || collection.heap_after->used == 0) continue;
    after_any.push_back({collection.period.to, collection.heap_after->used});
    if (collection.full()) after_full.push_back(after_any.back());
  }
  if (Verdict verdict = steady_growth(process, after_full)) return verdict;
  if (!growth_outlasts(after_full, process.bounds.length())) return {};
  return steady_growth(process, after_any);
}

Verdict fragmentation(const ProcessReport& process) {
  const Slack& slack = process.slack;
  if (slack.total < std::max(20 * millisecond, process.bounds.length() / 10)) return {};
  return Finding{.kind = Kind::fragmentation,
                 .time = slack.longest.from,
                 .evidence = {{"live_bytes", figure(slack.live)},
                              {slack.held_is_resident ? "resident_bytes" : "committed_bytes",
                               figure(slack.held)},
                              {"for_ns", slack.total}}};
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
  return Finding{.kind = Kind::premature_promotion,
                 .time = process.collections.front().period.from,
                 .evidence = {{"condemned_bytes", figure(condemned)},
                              {"promoted_bytes", figure(promoted)},
                              {"died_old_bytes", figure(died)}}};
}

Verdict long_spans(Kind kind, const SpanTotal& spans, Time total_allowed) {
  if (spans.longest < 10 * millisecond && spans.total < total_allowed) return {};
  return Finding{
      .kind = kind,
      .time = spans.longest_at,
      .evidence = {
          {"count", figure(spans.count)}, {"total_ns", spans.total}, {"max_ns", spans.longest}}};
}

Verdict long_finalizers(const ProcessReport& process) {
  return long_spans(Kind::long_finalizers, process.finalizers,
                    std::max(10 * millisecond, process.bounds.length() / 10));
}

Verdict recorder_stalls(const ProcessReport& process) {
  return long_spans(Kind::recorder_stalls, process.recorder_stalls,
                    std::max(millisecond, process.bounds.length() / 100));
}

}  // namespace

std::vector<Finding> find_faults(const ProcessReport& process) {
  std::vector<Finding> findings;
  for (const auto rule : {straggler, low_yield, heap_growth, fragmentation, premature_promotion,
                          long_finalizers, recorder_stalls}) {
    if (Verdict verdict = rule(process)) {
      verdict->process = process.id;
      findings.push_back(std::move(*verdict));
    }
  }
  return findings;
}

}  // namespace telltale::analysis::gc

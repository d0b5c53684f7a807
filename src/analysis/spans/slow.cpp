#include "analysis/spans/slow.hpp"

#include <algorithm>
#include <functional>
#include <string_view>
#include <utility>

namespace telltale::analysis::spans {
namespace {

using threads::Breakdown;
using threads::Cause;
using threads::Evidence;

constexpr double millisecond_in_ns = 1e6;

/// A span that has more to do is ordinary, so running has a higher bar than being held up.
bool is_severe(Cause cause, const Breakdown& span, const Breakdown& usual) {
  if (cause == Cause::cpu || cause == Cause::unknown) {
    return span.mean(span.total) - usual.mean(usual.total) >= 15 * millisecond_in_ns;
  }
  return span.mean(span.time_of(cause)) - usual.mean(usual.time_of(cause)) >= 5 * millisecond_in_ns;
}

double excess_of(const Kind& kind, const Set& set) {
  return set.total - static_cast<double>(set.count) * static_cast<double>(kind.usual);
}

bool matters_if_severe(const Kind& kind, const Set& set) {
  const auto worst = static_cast<double>(set.specimens.front()->period.length() - kind.usual);
  return worst >= 30 * millisecond_in_ns ||
         excess_of(kind, set) >=
             std::max(20 * millisecond_in_ns, static_cast<double>(kind.total) / 20);
}

bool matters_if_mild(const Kind& kind, const Set& set) {
  constexpr std::uint64_t many = 20;
  return set.count >= many && excess_of(kind, set) >= std::max(50 * millisecond_in_ns,
                                                               static_cast<double>(kind.total) / 3);
}

using Clusters = std::map<std::pair<Cause, std::string_view>, Set>;

/// Spans whose wait has no stack join the largest cluster with their cause.
void merge_unplaced_spans(Clusters& clusters) {
  for (auto& [key, unplaced] : clusters) {
    if (!key.second.empty()) continue;
    Set* largest = nullptr;
    for (auto& [other_key, other] : clusters) {
      if (other_key.first != key.first || other_key.second.empty()) continue;
      if (largest == nullptr || other.total > largest->total) largest = &other;
    }
    if (largest != nullptr) largest->add(std::exchange(unplaced, {}));
  }
}

Slowness slowness_of(const Evidence& evidence, const Kind& kind, KindId id, Cause cause, Set set,
                     const Breakdown& usual) {
  std::vector<Period> periods;
  periods.reserve(set.specimens.size());
  for (const Specimen* specimen : set.specimens) periods.push_back(specimen->period);
  const double alone = set.breakdown.share(Periods(std::move(periods)).total());
  const double excess = std::min(excess_of(kind, set), double{threads::farthest_time});
  const threads::ThreadId victim = evidence.threads().of(set.specimens.front()->stream);
  threads::Diagnosis diagnosis = diagnose(evidence, cause, victim, set.breakdown, usual);
  return {id, std::move(set), std::move(diagnosis), static_cast<Time>(excess),
          static_cast<Time>(excess * std::min(1.0, alone))};
}

void compare_kind(const Evidence& evidence, KindId id, Report& report) {
  const Kind& kind = report.kinds[id];
  const auto examine = [&](const Specimen& specimen) {
    return evidence.examine({evidence.threads().of(specimen.stream), specimen.period});
  };
  Comparison& comparison = report.comparisons[id];
  for (const Specimen& specimen : kind.typical) comparison.typical.add(specimen, examine(specimen));
  comparison.typical.breakdown.sharpen();
  const Breakdown& usual = comparison.typical.breakdown;

  Clusters severe;
  Set mild;
  for (const Specimen& specimen : kind.slow) {
    const Breakdown breakdown = examine(specimen);
    comparison.slow.add(specimen, breakdown);
    const Cause cause = main_cause(breakdown, usual);
    (is_severe(cause, breakdown, usual)
         ? severe[{cause, waiting_function(evidence, cause, breakdown)}]
         : mild)
        .add(specimen, breakdown);
  }
  comparison.slow.breakdown.sharpen();
  mild.breakdown.sharpen();
  if (kind.is_even) return;

  merge_unplaced_spans(severe);
  for (auto& [key, set] : severe) {
    if (set.count == 0 || !matters_if_severe(kind, set)) continue;
    report.slownesses.push_back(slowness_of(evidence, kind, id, key.first, std::move(set), usual));
  }
  if (matters_if_mild(kind, mild)) {
    const Cause cause = main_cause(mild.breakdown, usual);
    report.slownesses.push_back(slowness_of(evidence, kind, id, cause, std::move(mild), usual));
  }
}

/// Whether nearly all of `inner`'s time lies in `outer`'s spans.
bool lies_within(const Slowness& inner, const Slowness& outer) {
  if (inner.kind == outer.kind || inner.diagnosis.main.cause != outer.diagnosis.main.cause ||
      !outer.set.children.contains(inner.kind)) {
    return false;
  }
  std::map<trace::StreamId, std::vector<Period>> by_stream;
  for (const Specimen* each : outer.set.specimens) by_stream[each->stream].push_back(each->period);
  std::map<trace::StreamId, Periods> taken;
  for (auto& [stream, periods] : by_stream) taken[stream] = Periods(std::move(periods));
  Time covered = 0;
  for (const Specimen* each : inner.set.specimens) {
    threads::accumulate(covered, taken[each->stream].covered(each->period));
  }
  return inner.set.breakdown.share(covered) >= 0.8;
}

}  // namespace

void Set::add(const Specimen& specimen, const Breakdown& its_breakdown) {
  specimens.push_back(&specimen);
  count += specimen.weight;
  total += static_cast<double>(specimen.period.length()) * specimen.weight;
  breakdown.add(its_breakdown);
  for (const auto& [kind, time] : specimen.children) threads::accumulate(children[kind], time);
}

void Set::add(const Set& other) {
  specimens.insert(specimens.end(), other.specimens.begin(), other.specimens.end());
  std::ranges::sort(specimens);  // They are all in one vector.
  count += other.count;
  total += other.total;
  breakdown.add(other.breakdown);
  for (const auto& [kind, time] : other.children) threads::accumulate(children[kind], time);
}

Report analyse(const Evidence& evidence, const Request& request) {
  Report report;
  report.kinds = survey(evidence.reader(), request);
  for (KindId id = 0; id < report.kinds.size(); ++id) {
    if (!report.kinds[id].slow.empty()) compare_kind(evidence, id, report);
  }

  std::vector<Slowness> found = std::exchange(report.slownesses, {});
  std::ranges::stable_sort(found, std::greater(),
                           [](const Slowness& each) { return each.set.total; });
  for (Slowness& each : found) {
    const auto holds_it = [&](const Slowness& outer) { return lies_within(each, outer); };
    if (std::ranges::none_of(report.slownesses, holds_it)) {
      report.slownesses.push_back(std::move(each));
    }
  }
  std::ranges::stable_sort(report.slownesses, std::greater(), &Slowness::elapsed);
  return report;
}

}  // namespace telltale::analysis::spans

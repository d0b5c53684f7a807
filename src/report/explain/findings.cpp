// Slow spans and stalls as findings, and what stood in the way of finding them.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/units.hpp"
#include "report/explain/explanation.hpp"

namespace telltale::report::explain {
namespace {

using threads::State;

model::Cost cost_of(const Explanation& explanation, trace::ProcessId id, Time time, Time elapsed) {
  const trace::Process& process = explanation.evidence.reader().processes()[id];
  const Period life = threads::overlap({process.start, process.end}, explanation.window);
  const double length = static_cast<double>(life.to) - static_cast<double>(life.from);
  return {.time = time,
          .share = std::min(1.0, static_cast<double>(elapsed) / std::max(length, 1.0))};
}

/// One figure, unless they differ by much.
std::string lengths_words(double mean, Time shortest, Time longest) {
  if (longest / 2 <= shortest) return format_duration(mean);
  return fmt::format("{} to {}", format_duration(shortest), format_duration(longest));
}

/// The kind of child that adds most to a slow span, if it adds a good part.
std::optional<std::pair<spans::KindId, Time>> chief_child(const spans::Set& slow,
                                                          const spans::Set& typical) {
  std::optional<std::pair<spans::KindId, Time>> chief;
  double most = (slow.breakdown.mean(slow.breakdown.total) -
                 typical.breakdown.mean(typical.breakdown.total)) /
                3;
  for (const auto& [kind, time] : slow.children) {
    const auto usual = typical.children.find(kind);
    const double added =
        slow.breakdown.mean(time) -
        (usual == typical.children.end() ? 0 : typical.breakdown.mean(usual->second));
    if (added <= most) continue;
    most = added;
    chief = {kind, time};
  }
  return chief;
}

model::Finding slow_span_finding(const Explanation& explanation, const spans::Slowness& slowness) {
  const spans::Kind& kind = explanation.spans.kinds[slowness.kind];
  const spans::Set& set = slowness.set;
  const spans::Specimen& slowest = *set.specimens.front();
  const Explained explained{explanation.evidence, set.breakdown, slowness.diagnosis};
  const threads::ThreadId thread = explanation.evidence.threads().of(slowest.stream);
  const trace::ProcessId process = explanation.evidence.threads()[thread].process;
  const bool is_estimate = set.count != set.specimens.size();
  const std::uint64_t count = std::min(set.count, kind.slow_count);

  model::Finding finding{
      .kind = "slow_span",
      .text = fmt::format("{}{} of {} {} spans took {}{}", is_estimate ? "About " : "",
                          format_count(count), format_count(kind.count), clipped(kind.label(), 100),
                          slowest.open ? "at least " : "",
                          lengths_words(set.mean(), set.specimens.back()->period.length(),
                                        slowest.period.length())),
      .advice = advice(explained),
      .evidence = {{"spans", kind.count},
                   {"median_ns", kind.usual},
                   {"mean_ns", std::llround(set.mean())},
                   {"max_ns", slowest.period.length()},
                   {"thread", explanation.evidence.threads()[thread].label}},
      .cost = cost_of(explanation, process, slowness.excess, slowness.elapsed),
      .process = process,
      .time = slowest.period.from,
      .members = {{"span", kind.type},
                  {"count", count},
                  {"cause", name_of(slowness.diagnosis.main.cause)},
                  {"stream", slowest.stream},
                  {"duration_ns", slowest.period.length()}}};
  if (!kind.name.empty()) finding.evidence.emplace_back("name", kind.name);
  finding.text +=
      kind.unrecorded_below > 0
          ? fmt::format("; none under {} was recorded. ", format_duration(kind.unrecorded_below))
          : fmt::format(", against a median of {}. ", format_duration(kind.usual));
  finding.text += account(explained, count == 1 ? "It" : "They");
  const auto child = chief_child(set, explanation.spans.comparisons.at(slowness.kind).typical);
  if (child && explanation.spans.kinds[child->first].type != "gc.pause") {
    const std::string label = explanation.spans.kinds[child->first].label();
    finding.text += fmt::format(" {} of the time was inside {} spans.",
                                percent(set.breakdown.share(child->second)), clipped(label, 100));
    finding.evidence.emplace_back("child", label);
    finding.evidence.emplace_back("child_ns", child->second);
  }
  if (slowest.open) finding.text += " The slowest had not ended.";
  add_facts(explained, finding.evidence);
  return finding;
}

std::string stalls_lead(const threads::Evidence& evidence, const threads::Stalls& stalls) {
  const threads::Stretch& longest = stalls.stretches.front();
  std::string lead = thread_words(evidence, longest.thread);
  lead.front() = 'T';
  if (stalls.thread_count > 1) lead += " and " + format_count(stalls.thread_count - 1, "other");
  const threads::Breakdown& breakdown = stalls.breakdown;
  if (stalls.chronic) {
    return fmt::format("{} {} held up again and again in {}.", lead,
                       stalls.thread_count > 1 ? "were" : "was",
                       format_duration(longest.period.length()));
  }
  lead += " stalled ";
  if (stalls.stretches.size() > 1) lead += format_count(stalls.stretches.size(), "time") + ", ";
  lead +=
      fmt::format("for {}{}", stalls.unfinished ? "at least " : "",
                  lengths_words(breakdown.mean(breakdown.total),
                                stalls.stretches.back().period.length(), longest.period.length()));
  if (stalls.home && stalls.home->state == State::poll) lead += ", away from its event loop";
  return lead + ".";
}

model::Finding stall_finding(const Explanation& explanation, const threads::Stalls& stalls) {
  const threads::Stretch& longest = stalls.stretches.front();
  const model::Thread& thread = explanation.evidence.threads()[longest.thread];
  const Explained explained{explanation.evidence, stalls.breakdown, stalls.diagnosis};
  model::Finding finding{
      .kind = "stall",
      .text = fmt::format("{} {}{}", stalls_lead(explanation.evidence, stalls),
                          account(explained, stalls.thread_count > 1 ? "They" : "It"),
                          stalls.unfinished ? " It was still so when last seen." : ""),
      .advice = advice(explained),
      .evidence = {{"threads", stalls.thread_count}, {"max_ns", longest.period.length()}},
      .cost = cost_of(explanation, thread.process, stalls.cost, stalls.cost),
      .process = thread.process,
      .time = longest.period.from,
      .members = {{"thread", thread.label},
                  {"count", stalls.stretches.size()},
                  {"cause", name_of(stalls.diagnosis.main.cause)},
                  {"stream", thread.streams.front()},
                  {"duration_ns", longest.period.length()}}};
  add_facts(explained, finding.evidence);
  // That the machine was busy with other work says little of the program, so it ranks last.
  if (stalls.diagnosis.main.cause == threads::Cause::run_queue &&
      stalls.diagnosis.rivals.count == 0) {
    finding.cost.share = 0;
  }
  return finding;
}

/// A pause inside slow spans is one loss told twice. The spans tell what it meant, so they lead.
void take_on_cost_of_pauses(const spans::Slowness& slowness,
                            const std::vector<model::Finding>& others, model::Finding& finding) {
  for (const model::Finding& other : others) {
    if (other.kind != "long_pause" || other.process != finding.process || !other.time) continue;
    const auto holds_it = [&](const spans::Specimen* specimen) {
      return specimen->period.from <= *other.time && *other.time < specimen->period.to;
    };
    if (std::ranges::none_of(slowness.set.specimens, holds_it)) continue;
    finding.cost.share = std::max(finding.cost.share, other.cost.share);
    finding.cost.time = std::max(finding.cost.time, other.cost.time);
  }
}

bool kernel_time_matters(const Explanation& explanation) {
  const auto matters = [](const threads::Breakdown& breakdown) {
    return breakdown.in_kernel + breakdown.copying > breakdown.total / 4;
  };
  return std::ranges::any_of(explanation.spans.slownesses,
                             [&](const auto& each) { return matters(each.set.breakdown); }) ||
         std::ranges::any_of(explanation.stalls,
                             [&](const auto& each) { return matters(each.breakdown); });
}

bool has_slow_span_on_lost_fiber(const Explanation& explanation) {
  const threads::Evidence& evidence = explanation.evidence;
  return std::ranges::any_of(explanation.spans.slownesses, [&](const spans::Slowness& each) {
    const threads::ThreadId thread = evidence.threads().of(each.set.specimens.front()->stream);
    return evidence.threads()[thread].tid == 0 && !evidence.follows(thread) &&
           evidence.timelines().of(thread).slices.empty();
  });
}

}  // namespace

void add_findings(const Explanation& explanation, std::vector<model::Finding>& findings) {
  std::vector<model::Finding> own;
  for (const spans::Slowness& slowness : explanation.spans.slownesses) {
    own.push_back(slow_span_finding(explanation, slowness));
    take_on_cost_of_pauses(slowness, findings, own.back());
  }
  for (const threads::Stalls& stalls : explanation.stalls) {
    own.push_back(stall_finding(explanation, stalls));
  }
  findings.insert(findings.begin(), own.begin(), own.end());
}

void add_unseen(const Explanation& explanation, const model::Coverage& coverage,
                std::vector<model::Unseen>& unseen) {
  std::vector<model::Unseen> own = coverage.unseen();
  if (!kernel_time_matters(explanation)) {
    std::erase_if(own, [](const auto& each) { return each.subject == "os.sample.in_kernel"; });
  }
  if (!explanation.evidence.timelines().any() && !explanation.close_look) {
    own.push_back({.kind = "unseen",
                   .text = "No thread was watched, so running, locks and I/O cannot be told apart.",
                   .advice = "`telltale record` watches them, unless it is given --no-watch.",
                   .subject = "os"});
  } else if (has_slow_span_on_lost_fiber(explanation)) {
    own.push_back({.kind = "unseen",
                   .text = "Nothing says which threads carried the fibers with slow spans.",
                   .advice = "Have the scheduler call telltale_stream_enter, under `record`.",
                   .subject = "telltale.enter"});
  }
  for (const std::string& warning : explanation.evidence.symbolizer().warnings()) {
    own.push_back({.kind = "unseen", .text = warning + ".", .subject = "names"});
  }
  std::erase_if(unseen, [&](const auto& each) { return std::ranges::count(own, each) != 0; });
  unseen.insert(unseen.begin(), own.begin(), own.end());
}

std::string describe(const threads::Evidence& evidence, const CloseLook& look) {
  return fmt::format("{} of {}, from {}. {}", format_duration(look.stretch.period.length()),
                     thread_words(evidence, look.stretch.thread),
                     format_time(look.stretch.period.from),
                     account({evidence, look.breakdown, look.diagnosis}, "It"));
}

std::vector<spans::KindId> kinds_by_time(const spans::Report& report) {
  std::vector<spans::KindId> ids;
  for (spans::KindId id = 0; id < report.kinds.size(); ++id) {
    if (report.kinds[id].count > 0) ids.push_back(id);
  }
  std::ranges::stable_sort(ids, std::greater(),
                           [&](spans::KindId id) { return report.kinds[id].total; });
  return ids;
}

}  // namespace telltale::report::explain

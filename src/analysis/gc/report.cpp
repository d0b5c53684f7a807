#include "analysis/gc/report.hpp"

#include <algorithm>

#include "analysis/gc/settings.hpp"
#include "analysis/gc/steps.hpp"
#include "domains/gc.hpp"
#include "model/coverage.hpp"
#include "model/shares.hpp"

namespace telltale::analysis::gc {
namespace {

/// Returns the totals of their causes.
Totals read_collections(const Source& source) {
  Totals causes;
  source.each<domains::gc::Collection>([&](const trace::Event& event, const auto& collection) {
    const Period period = period_of(event);
    source.process(event.process())
        .collections.push_back({period, collection.cause, collection.generation,
                                event.open() ? 0 : collection.condemned, collection.surviving,
                                collection.promoted});
    causes[domains::symbol_text(source.reader, event.process(), collection.cause)].add(
        period.from, period.length());
  });
  for (ProcessReport& process : source.processes) {
    const auto earlier = [](const Collection& a, const Collection& b) {
      return a.period.to < b.period.to;
    };
    std::vector<Collection>& all = process.collections;
    if (!std::is_sorted(all.begin(), all.end(), earlier)) {
      std::stable_sort(all.begin(), all.end(), earlier);
    }
  }

  source.each<domains::gc::Generation>([&](const trace::Event& event, const auto& part) {
    Yield& yield = source.process(event.process()).generations[part.generation];
    ++yield.collections;
    yield.condemned += part.condemned;
    yield.surviving += part.surviving;
  });
  return causes;
}

void read_other_delays(const Source& source) {
  source.each<domains::gc::Finalizers>([&](const trace::Event& event, const auto& finalizers) {
    const Period period = period_of(event);
    ProcessReport& process = source.process(event.process());
    process.finalizers.add(period.from, period.length());
    process.finalized += finalizers.count;
    if (period.length() >= least_watched) process.finalizing[event.stream()].push_back(period);
  });
  trace::BatchCursor stalls =
      source.reader.batches(source.only(source.reader.find_types("telltale.stall")));
  while (const trace::Batch* batch = stalls.next()) {
    for (std::size_t row = 0; row < batch->size; ++row) {
      const Period period = period_of({batch, row});
      source.process(batch->process).recorder_stalls.add(period.from, period.length());
    }
  }
}

std::vector<Source> shares_of(const Source& whole) {
  std::vector<Source> shares;
  for (model::ProcessShare& share : model::share_by_process(whole.reader)) {
    Source& source = shares.emplace_back(whole);
    source.window.streams = std::move(share.streams);
    source.processes = whole.processes.subspan(share.first, share.end - share.first);
  }
  return shares;
}

void read_spans(std::span<const Source> shares, Cores cores, Report& report) {
  std::vector<Totals> causes(shares.size());
  cores.for_each(2 * shares.size(), [&](std::size_t task) {
    const std::size_t share = task / 2;
    if (task % 2 == 0) {
      causes[share] = read_collections(shares[share]);
    } else {
      read_pauses(shares[share]);
      read_other_delays(shares[share]);
    }
  });
  report.causes = joined(causes);
  for (const auto& [cause, total] : report.causes) report.collections += total.count;
}

bool bears_on_all_pauses(const model::Limit& limit) {
  return limit.subject.empty() || limit.subject == "gc" || limit.subject == "gc.pause";
}

/// A share of pauses means nothing where only some were kept, or none was looked for.
Periods whole_periods(const model::Coverage& coverage, Period bounds) {
  std::vector<Period> thinned;
  for (const model::Limit* limit : coverage.limits()) {
    const bool chosen = limit->sort == model::Lack::sampled || limit->sort == model::Lack::unseen;
    if (chosen && limit->threshold == 0 &&
        (bears_on_all_pauses(*limit) || limit->cause == model::Limit::Cause::setting)) {
      thinned.push_back(overlap(limit->period, bounds));
    }
  }
  const Periods left_out(std::move(thinned));
  const Periods complete = coverage.whole();
  std::vector<Period> whole;
  auto next = left_out.parts().begin();
  for (const Period& part : complete.parts()) {
    Period rest = overlap(part, bounds);
    for (; next != left_out.parts().end() && next->from < rest.to; ++next) {
      whole.push_back({rest.from, next->from});
      rest.from = std::max(rest.from, next->to);
      if (next->to > rest.to) break;
    }
    whole.push_back(rest);
  }
  return Periods(std::move(whole));
}

void measure_time(const model::Coverage& coverage, ProcessReport& process) {
  const Period bounds = coverage.bounds();
  process.bounds = {bounded(bounds.from), bounded(std::max(bounds.from, bounds.to))};
  process.whole = whole_periods(coverage, process.bounds);
  process.paused = time_within(periods_of(process.pauses), process.whole);
  std::vector<Period> collecting(process.collections.size());
  std::ranges::transform(process.collections, collecting.begin(), &Collection::period);
  process.collecting = time_within(Periods(std::move(collecting)), process.whole);
}

bool says_nothing(const ProcessReport& process) {
  return process.pauses.empty() && process.collections.empty() && process.used_floor.empty() &&
         !process.allocated && process.safepoints.count == 0 && process.finalizers.count == 0;
}

void judge(const Source& source, Evidence& evidence, Report& report) {
  std::vector<const ExplainedPause*> longest(report.processes.size());
  for (const ExplainedPause& pause : report.longest) {
    if (longest[pause.pause.process] == nullptr) longest[pause.pause.process] = &pause;
  }
  for (const ProcessReport& process : report.processes) {
    if (!says_nothing(process)) judge_time(source, process, longest[process.id], evidence, report);
    judge_memory(source, process, evidence, report);
  }
  std::erase_if(report.findings,
                [&](const auto& one) { return !is_sound_for_runtime(source.reader, one); });
  for (model::Finding& finding : report.findings) name_setting(source.reader, finding);
  model::rank(report.findings);
}

}  // namespace

Report analyse(const trace::Reader& reader, const Request& request) {
  Report report;
  report.processes.resize(reader.processes().size());
  for (trace::ProcessId id = 0; id < report.processes.size(); ++id) report.processes[id].id = id;
  const model::Threads threads(reader);
  const Source source{reader,
                      {.from = request.window.from, .to = request.window.to, .sequences = false},
                      threads,
                      report.processes};
  const std::vector<Source> shares = shares_of(source);
  const Cores cores = request.cores;
  read_spans(shares, cores, report);
  // Only now, so that it knows of any damage that those scans met.
  const model::Coverage coverage =
      model::Coverage(reader).about({"gc.pause", "gc.collection"}).during(request.window);
  cores.for_each(1 + shares.size(), [&](std::size_t task) {
    if (task == 0) {
      report.pauses = summarise_pauses(report.processes);
      return;
    }
    const Source& share = shares[task - 1];
    for (ProcessReport& process : share.processes) measure_time(coverage.of(process.id), process);
    read_memory(share);
  });

  const bool declared_unseen =
      std::ranges::any_of(coverage.limits(), [](const model::Limit* limit) {
        return limit->sort == model::Lack::unseen && bears_on_all_pauses(*limit);
      });
  report.pauses_unseen = report.pauses.count == 0 && declared_unseen;
  report.longest = choose_longest(report.processes, request.longest);
  report.phases = break_down(shares, report.longest, cores);
  Evidence evidence(source);
  find_callers(reader, evidence.symbolizer, report.longest);
  judge(source, evidence, report);

  if (report.longest.size() > request.longest) report.longest.resize(request.longest);
  std::erase_if(report.processes, says_nothing);
  report.mmu = utilization_curve(report.processes, request.windows, cores);
  add_rates(reader, report);
  return report;
}

std::map<std::int32_t, Yield> yield_by_generation(const ProcessReport& process) {
  if (!process.generations.empty()) return process.generations;
  std::map<std::int32_t, Yield> yields;
  for (const Collection& collection : process.collections) {
    if (collection.condemned == 0) continue;
    Yield& yield = yields[collection.generation];
    ++yield.collections;
    yield.condemned += collection.condemned;
    yield.surviving += collection.surviving;
  }
  return yields;
}

}  // namespace telltale::analysis::gc

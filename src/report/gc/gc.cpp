#include "report/gc/gc.hpp"

#include <algorithm>
#include <set>

#include "analysis/heap/profile.hpp"
#include "report/compare/measures.hpp"

namespace telltale::report {
namespace {

namespace gc = analysis::gc;

/// Whether `heap` finds the same growth, which it can trace to its sites.
bool heap_says_more(const Request& request, const model::Finding& finding) {
  if (finding.kind != "heap_growth") return false;
  model::Symbolizer symbolizer(request.reader);
  return std::ranges::any_of(
      analysis::heap::profile(request.reader, {request.window, finding.process}),
      [&](const auto& profile) {
        return !growth_findings(profile, growing_sites(request.reader, profile, symbolizer))
                    .empty();
      });
}

class GcResult final : public Result {
 public:
  GcResult(const Request& request, gc::Request options)
      : reader_(request.reader),
        whole_curve_(!options.windows.empty()),
        every_collection_(request.purpose != Purpose::page) {
    options.window = request.window;
    report_ = gc::analyse(reader_, options);
    findings = std::move(report_.findings);
    unseen = std::move(report_.unseen);
    coverage = model::Coverage(reader_).about({"gc"}).during(request.window);
    if (request.purpose == Purpose::findings) {
      std::erase_if(findings,
                    [&](const model::Finding& one) { return heap_says_more(request, one); });
    } else if (!coverage->recorded()) {
      unseen.push_back(
          {"unseen",
           "Nothing of a memory manager was recorded, so there may well have been pauses.",
           "Record with --probe, or emit the events of telltale/gc.h.", "gc"});
    }
  }

  void text(Sink& out) const override {
    if (!report_.processes.empty()) print_gc_text(out, reader_, report_, whole_curve_);
  }
  void json(Json& json) const override {
    std::set<std::string_view> thinned;
    for (const model::Limit* limit : coverage->limits()) {
      if (limit->cause == model::Limit::Cause::setting) thinned.insert(limit->subject);
    }
    json.member("recorded", coverage->recorded());
    json.values("thinned", thinned);
    add_gc(json, reader_, report_, every_collection_);
  }

 private:
  const trace::Reader& reader_;
  gc::Report report_;
  bool whole_curve_;
  bool every_collection_;
};

class GcReport final : public Report {
  void declare(Options& options) override {
    options.duration("--window", options_.windows,
                     "A window for the utilisation curve, such as 10ms; may be repeated");
    options.count("--top", options_.longest, "How many of the longest pauses to explain (5)");
  }
  void check() const override {
    for (const Time window : options_.windows) {
      if (window <= 0) throw UsageError("--window must be longer than 0");
    }
  }
  [[nodiscard]] std::unique_ptr<Result> run(const Request& request) const override {
    return std::make_unique<GcResult>(request, options_);
  }

  gc::Request options_;
};

void measure_gc(const Request& request, Metrics& run) {
  const gc::Report report =
      gc::analyse(request.reader, {.windows = {1}, .longest = 0, .window = request.window});
  if (report.processes.empty()) return;
  const gc::PauseStatistics& pauses = report.pauses;
  run["collections"] = total(Unit::count, report.collections, "gc.collection");
  run["pauses.count"] = total(Unit::count, pauses.count, "gc.pause");
  run["pauses.total"] = total(Unit::nanoseconds, pauses.total, "gc.pause");
  // A run that never paused has a longest pause of 0, and that should count in its favour.
  run["pauses.max"] = level(Unit::nanoseconds, pauses.max, "gc.pause");
  run["pauses.p50"] = level(Unit::nanoseconds, pauses.p50, "gc.pause");
  run["pauses.p90"] = level(Unit::nanoseconds, pauses.p90, "gc.pause");
  run["pauses.p99"] = level(Unit::nanoseconds, pauses.p99, "gc.pause");
  if (report.allocated) run["allocated"] = level(Unit::bytes, *report.allocated);
  if (report.promoted != 0) run["promoted"] = total(Unit::bytes, report.promoted, "gc.collection");
  std::uint64_t used = 0;
  std::uint64_t resident = 0;
  for (const gc::ProcessReport& process : report.processes) {
    used = std::max(used, process.peak.used);
    resident = std::max(resident, process.peak_resident);
  }
  if (used != 0) run["heap.peak"] = level(Unit::bytes, used);
  if (resident != 0) run["resident.peak"] = level(Unit::bytes, resident);
  for (const auto& [name, spans] : report.phases) {
    run["phase." + std::string(name)] = total(Unit::nanoseconds, spans.total, "gc.phase");
  }
}

Definition define_gc() {
  return {.name = "gc",
          .summary = "Explain collections, pauses and heap growth",
          .details =
              "Reads the gc domain, whether from a probe, an instrumented runtime, or an MPS or\n"
              "TuningFork log. Over several traces it ranks the worst pauses of them all.",
          .examples =
              "telltale gc run.tell\n"
              "telltale gc --json --window 10ms --window 1s run.tell\n"
              "telltale gc --top 20 nightly/",
          .subjects = {"gc"},
          .applies =
              [](const trace::Reader& reader) {
                return has_events(reader, [](const auto& type) { return type.domain() == "gc"; });
              },
          .may_find =
              [](const trace::Reader& reader) {
                return has_events(reader,
                                  [](const auto& type) { return type.name == "os.memory"; });
              },
          .when_absent =
              "no events of the gc domain: record with --probe, or emit those of telltale/gc.h",
          .spans_runs = true,
          .make = make<GcReport>,
          .questions = {{"gc", {{"--top", "10"}}}},
          .tables = {pauses_table()},
          .measure = measure_gc};
}

const Registration gc_report(define_gc);

}  // namespace
}  // namespace telltale::report

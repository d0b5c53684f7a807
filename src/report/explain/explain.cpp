// `telltale explain`: the findings of every report, with those of slow spans and stalled threads.
#include <fmt/format.h>

#include <set>
#include <stdexcept>

#include "analysis/retention/retainers.hpp"
#include "report/execution.hpp"
#include "report/explain/explanation.hpp"

namespace telltale::report::explain {
namespace {

struct ExplainOptions {
  std::string span_type;
  std::optional<std::uint64_t> stream;
};

void check_span_type(const trace::Reader& reader, const std::string& wanted) {
  std::set<std::string_view> names;
  for (trace::TypeId id = 0; id < reader.types().size(); ++id) {
    const trace::EventType& type = reader.types()[id];
    if (type.shape != trace::Shape::span || type.domain() == "os") continue;
    if (type.name == wanted) return;
    if (reader.totals().events_by_type[id] != 0 && names.size() < 8) names.insert(type.name);
  }
  throw std::runtime_error(
      fmt::format("no spans of type \"{}\"; the trace has {}", wanted,
                  names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", "))));
}

CloseLook look_closely(const threads::Evidence& evidence, std::uint64_t stream, Period window) {
  if (stream >= evidence.reader().streams().size()) {
    throw std::runtime_error(fmt::format("no stream {}", stream));
  }
  const threads::ThreadId thread = evidence.threads().of(stream);
  const Period life =
      threads::overlap({evidence.threads()[thread].start, evidence.threads()[thread].end},
                       {-threads::farthest_time, threads::farthest_time});
  const threads::Stretch stretch{thread, threads::overlap(window, life)};
  if (stretch.period.length() == 0) {
    throw std::runtime_error(fmt::format("stream {} has nothing in that period", stream));
  }
  threads::Breakdown breakdown = evidence.examine(stretch);
  threads::Diagnosis diagnosis = diagnose(evidence, main_cause(breakdown), thread, breakdown);
  return {stretch, std::move(breakdown), std::move(diagnosis),
          spans::children_in(evidence.reader(), stream, stretch.period)};
}

/// With the looks on either side, which say what a wait at its edge was.
Period with_margins(Period window) {
  constexpr Time margin = 100'000'000;
  const Period bounded =
      threads::overlap(window, {-threads::farthest_time, threads::farthest_time});
  return {bounded.from - margin, bounded.to + margin};
}

class ExplainResult final : public Result {
 public:
  ExplainResult(const Request& request, const ExplainOptions& options, Gathered gathered)
      // What is usual is learnt from the whole trace, whatever the window.
      : explanation_{threads::Evidence(request.reader,
                                       options.stream ? with_margins(request.window) : all_time),
                     request.window, options.span_type} {
    layout = Layout::own;
    coverage = model::Coverage(request.reader).during(request.window);
    findings = std::move(gathered.findings);
    unseen = std::move(gathered.unseen);
    if (options.stream) {
      explanation_.close_look =
          look_closely(explanation_.evidence, *options.stream, request.window);
    } else {
      explanation_.spans = spans::analyse(explanation_.evidence,
                                          {request.window, options.span_type, request.progress});
      if (options.span_type.empty()) study_threads();
    }
    for (model::Finding& finding : findings)
      analysis::retention::name_retainer(request.reader, request.window, finding);
    add_findings(explanation_, findings);
    add_unseen(explanation_, *coverage, unseen);
  }

  void text(Sink& out) const override { print_explanation(out, explanation_, *this); }
  void json(Json& json) const override { write_explanation(json, explanation_); }

 private:
  void study_threads() {
    constexpr std::size_t threads_named = 32;
    const threads::Evidence& evidence = explanation_.evidence;
    std::map<trace::ProcessId, std::vector<Period>> explained;
    for (const spans::Slowness& slowness : explanation_.spans.slownesses) {
      for (const spans::Specimen* specimen : slowness.set.specimens) {
        explained[evidence.reader().streams()[specimen->stream].process].push_back(
            specimen->period);
      }
    }
    explanation_.stalls = find_stalls(evidence, explanation_.window, explained);
    explanation_.threads = time_by_thread(evidence, explanation_.window, threads_named);
  }

  Explanation explanation_;
};

class ExplainReport final : public Report {
  void declare(Options& options) override {
    options.text("--span", "TYPE", options_.span_type,
                 "Only spans of this type: the slow ones beside the typical");
    options.count("--stream", options_.stream,
                  "Only what this _stream did between --from and --to");
  }
  void check() const override {
    if (options_.stream && !options_.span_type.empty()) {
      throw UsageError("give --span or --stream, not both");
    }
  }
  [[nodiscard]] std::unique_ptr<Result> run(const Request& request) const override {
    if (!options_.span_type.empty()) check_span_type(request.reader, options_.span_type);
    const bool of_everything = options_.span_type.empty() && !options_.stream;
    return std::make_unique<ExplainResult>(request, options_,
                                           of_everything ? gather_findings(request) : Gathered());
  }

  ExplainOptions options_;
};

Definition define_explain() {
  return {.name = "explain",
          .summary = "Say why it was slow, or why its memory grew",
          .details =
              "Runs every report that applies, and gives the costliest findings first: slow\n"
              "spans, stalled threads, pauses and growth. Each has its evidence, where to look\n"
              "and what to try. It ends with what it could not see.",
          .examples =
              "telltale explain run.tell\n"
              "telltale explain --span app.request run.tell\n"
              "telltale explain --json --from 2s --to 3s run.tell",
          .applies = [](const trace::Reader& /*reader*/) { return true; },
          .gathers_findings = true,
          .make = make<ExplainReport>,
          .questions = {{"explain"}, {.name = "breakdown", .by_stream = true}}};
}

const Registration explain_report(define_explain);

}  // namespace
}  // namespace telltale::report::explain

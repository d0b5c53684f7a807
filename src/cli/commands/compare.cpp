#include <algorithm>
#include <filesystem>

#include "base/output.hpp"
#include "cli/command.hpp"
#include "domains/standard.hpp"
#include "formats/foreign_files.hpp"
#include "report/compare/comparison.hpp"
#include "report/compare/measures.hpp"

namespace telltale::cli {
namespace {

/// In a folder each trace is a run. If it has none, each folder or foreign file in it is.
std::vector<std::string> runs_in(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (!fs::is_directory(path, ignored)) return {path};
  std::vector<std::string> traces;
  std::vector<std::string> others;
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
    if (entry.path().filename().native().starts_with('.')) continue;
    (entry.path().extension() == ".tell" ? traces : others).push_back(entry.path());
  }
  std::vector<std::string>& runs = traces.empty() ? others : traces;
  if (runs.empty()) throw std::runtime_error(path + ": the folder has no runs");
  std::sort(runs.begin(), runs.end());
  return runs;
}

class CompareCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.text("A", "", a_, "The baseline: a run, or a folder of runs").required();
    options.text("B", "", b_, "The same after the change").required();
    options.flag("--json", json_, "Print JSON");
    options
        .custom("--fail-if", "CONDITION", "Exit with 1 if this is shown to hold; may be repeated",
                [this](const std::string& text) { gates_.push_back(report::parse_gate(text)); })
        .repeatable();
    options.custom("--confidence", "PERCENT", "Of the intervals and conditions (95)",
                   [this](const std::string& text) {
                     confidence_ = report::parse_percentage(text);
                     if (confidence_ < 0.5 || confidence_ > 0.9999)
                       throw UsageError("--confidence must be from 50 to 99.99");
                   });
    options.window(window_);
    foreign_.declare(options);
  }

  int run() override {
    const std::vector<analysis::compare::MeasuredRun> a = measure(a_);
    const std::vector<analysis::compare::MeasuredRun> b = measure(b_);
    report::Comparison comparison{a.size(), b.size(), confidence_,
                                  analysis::compare::tabulate(a, b)};
    apply_gates(gates_, comparison);
    if (json_) {
      Json json;
      write_comparison(json, comparison);
    } else {
      print_comparison(standard_output(), comparison);
    }
    flush_output();
    if (!json_ && a.size() + b.size() == 2)
      note("for confidence intervals, give a folder of several runs on each side");
    for (const std::string& warning : comparison.warnings) warn(warning);
    int status = 0;
    for (const report::GateResult& result : comparison.results) {
      if (result.failure.empty()) continue;
      report_error(result.failure);
      status = 1;
    }
    return status;
  }

 private:
  std::vector<analysis::compare::MeasuredRun> measure(const std::string& side) {
    std::vector<analysis::compare::MeasuredRun> runs;
    for (const std::string& path : runs_in(side)) {
      const trace::Reader reader(foreign_.resolve({path}, false));
      runs.push_back(report::measure_run({reader, window_}));
      for (const std::string& warning : reader.warnings()) warn(warning);
      for (const std::string& warning : domains::warnings(reader)) warn(warning);
      for (const model::Unseen& limit : model::Coverage(reader).during(window_).unseen()) {
        if (!limit.subject.starts_with("os")) warn(path + ": " + limit.text);
      }
    }
    return runs;
  }

  std::string a_;
  std::string b_;
  import::ForeignFiles foreign_;
  std::vector<report::Gate> gates_;
  Period window_ = all_time;
  double confidence_ = 0.95;
  bool json_ = false;
};

const Registration compare_command{
    {.name = "compare",
     .summary = "Set two runs, or two folders of runs, side by side",
     .details =
         "Compares pauses, span durations, counts and allocation, with confidence intervals\n"
         "across runs. A condition names a metric of the table, or a glob of them:\n"
         "\n"
         "  pauses.max>10%     B is more than 10% above A (<-10% for below)\n"
         "  pauses.max>+2ms    B is more than 2 ms above A\n"
         "  pauses.max>50ms    B is above 50 ms, whatever A is\n"
         "\n"
         "It holds if the runs' ranks show it, however bad the worst of them is. One whose\n"
         "metric a run did not record fails too.",
     .examples =
         "telltale compare before.tell after.tell\n"
         "telltale compare --fail-if 'pauses.p99>10%' --fail-if 'allocated>5%' main/ branch/"},
    make<CompareCommand>};

}  // namespace
}  // namespace telltale::cli

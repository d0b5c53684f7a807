#include "report/gc/gc.hpp"

#include "base/output.hpp"
#include "cli/command.hpp"
#include "cli/inputs.hpp"

namespace telltale::cli {
namespace {

class GcCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.flag("--json", json_, "Print JSON");
    options.duration("--window", request_.windows,
                     "A window for the utilisation curve, such as 10ms; may be repeated");
    options.count("--top", request_.longest, "How many of the longest pauses to explain (5)");
    inputs_.declare(options);
  }

  int run() override {
    for (const trace::Time window : request_.windows) {
      if (window <= 0) throw UsageError("--window must be longer than 0");
    }
    const trace::Reader& reader = inputs_.open();
    const analysis::gc::Report report = analysis::gc::analyse(reader, request_);
    if (report.processes.empty()) {
      warn("no events of the gc domain: record with --probe, or emit those of telltale/gc.h");
    }
    if (json_) {
      print_gc_json(reader, report);
    } else if (!report.processes.empty()) {
      print_gc_text(standard_output(), reader, report, !request_.windows.empty());
    }
    return 0;
  }

 private:
  Inputs inputs_;
  analysis::gc::Request request_;
  bool json_ = false;
};

const Registration gc_command{
    {.name = "gc",
     .summary = "Explain collections, pauses and heap growth",
     .details = "Reads the gc domain, whether from a probe, an instrumented runtime, or an MPS or\n"
                "TuningFork log. Over several traces it ranks the worst pauses of them all.",
     .examples = "telltale gc run.tell\n"
                 "telltale gc --json --window 10ms --window 1s run.tell\n"
                 "telltale gc --top 20 nightly/"},
    make<GcCommand>};

}  // namespace
}  // namespace telltale::cli

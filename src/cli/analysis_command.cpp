#include "cli/analysis_command.hpp"

#include "base/output.hpp"
#include "cli/inputs.hpp"
#include "report/execution.hpp"
#include "report/profile/clocks.hpp"

namespace telltale::cli {
namespace {

class AnalysisCommand final : public Command {
 public:
  explicit AnalysisCommand(const report::Definition& definition)
      : definition_(definition), report_(definition.make()) {}

  void declare(Options& options) override {
    options.flag("--json", json_, "Print JSON");
    report_->declare(options);
    options.window(window_);
    inputs_.declare(options);
  }

  int run() override {
    report_->check();
    const report::Execution execution = execute();
    if (json_) {
      Json json;
      execution.json(json);
    } else {
      execution.text(standard_output());
    }
    flush_output();
    for (const std::string& warning : execution.warnings()) inputs_.warn_once(warning);
    if (execution.failure().empty()) return 0;
    report_error(execution.failure());
    return 1;
  }

 private:
  report::Execution execute() {
    trace::Reader* unaligned =
        definition_.aligns_clocks && inputs_.aligns() ? &inputs_.open_unaligned() : nullptr;
    const trace::Reader& reader = unaligned != nullptr ? *unaligned : inputs_.open();
    warn_if_outside(reader, window_);
    Progress progress("Analysing");
    const report::Request request{reader, window_,
                                  json_ ? report::Purpose::json : report::Purpose::text,
                                  [&](double fraction) { progress.update(fraction); }, unaligned};
    report::Execution execution(definition_, *report_, request, inputs_.aligns());
    progress.clear();
    if (unaligned != nullptr) {
      if (const auto correction = report::describe_correction(reader)) note(*correction);
    }
    return execution;
  }

  const report::Definition& definition_;
  std::unique_ptr<report::Report> report_;
  Inputs inputs_;
  Period window_ = all_time;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_analysis_command(const report::Definition& definition) {
  return std::make_unique<AnalysisCommand>(definition);
}

}  // namespace telltale::cli

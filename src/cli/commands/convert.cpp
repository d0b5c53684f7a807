// The commands that make one trace from their input: convert and cut.
#include <filesystem>

#include "base/output.hpp"
#include "cli/command.hpp"
#include "cli/inputs.hpp"

namespace telltale::cli {
namespace {

class ConvertCommand : public Command {
 protected:
  void declare(Options& options) override {
    options.text("-o,--output", "FILE", output_, "The trace to write").required();
    options.flag("--archive,--zstd", archive_, "Compress with zstd: smaller, and slower to read");
    inputs_.declare(options);
  }

  int run() override {
    check_output();
    if (range_.whole()) {
      inputs_.convert(output_, archive_);
      return 0;
    }
    const trace::Reader& reader = inputs_.open();
    const trace::Totals& totals = reader.totals();
    if (range_.from > totals.end || range_.to <= totals.start) {
      warn(fmt::format("the window lies outside the trace, which runs from {} to {}",
                       format_time(totals.start), format_time(totals.end)));
    }
    trace::copy(reader, output_, {.archive = archive_, .from = range_.from, .to = range_.to});
    return 0;
  }

  TimeRange range_;

 private:
  void check_output() const {
    if (output_.empty() || output_ == "-") throw UsageError("--output must name a file");
    const auto status = std::filesystem::status(output_);
    if (!exists(status)) return;
    if (!is_regular_file(status)) throw std::runtime_error(output_ + ": is not a regular file");
    for (const std::string& path : inputs_.paths()) {
      std::error_code ignored;
      if (std::filesystem::equivalent(path, output_, ignored)) {
        throw UsageError(output_ + ": is also an input; choose another output");
      }
    }
  }

  std::string output_;
  bool archive_ = false;
  Inputs inputs_;
};

const Registration convert_command{
    {.name = "convert",
     .group = Group::files,
     .summary = "Make one trace from traces or foreign files",
     .details = "The result is closed and indexed, and appears whole or not at all.",
     .examples = "telltale convert -o mps.tell mpsio.log\n"
                 "telltale convert --archive -o job.tell ranks/"},
    make<ConvertCommand>};

class CutCommand final : public ConvertCommand {
  void declare(Options& options) override {
    range_.declare(options);
    ConvertCommand::declare(options);
  }
  int run() override {
    if (range_.whole()) throw UsageError("give --from, --to or both");
    return ConvertCommand::run();
  }
};

const Registration cut_command{
    {.name = "cut",
     .group = Group::files,
     .summary = "Make a self-contained trace from a window of time",
     .details = "It holds the instants in the window, the spans that overlap it, and the labels\n"
                "that were live at its start.",
     .examples = "telltale cut --from 41.5s --to 42s -o stall.tell run.tell"},
    make<CutCommand>};

}  // namespace
}  // namespace telltale::cli

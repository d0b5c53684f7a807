// The commands that make one trace from their input: convert and cut.
#include <filesystem>

#include "cli/command.hpp"
#include "cli/inputs.hpp"
#include "cli/output.hpp"

namespace telltale::cli {
namespace {

class ConvertCommand : public Command {
 protected:
  void declare(Options& options) override {
    output_.declare(options, "FILE", "The trace to write").required();
    options.flag("--archive,--zstd", archive_, "Compress with zstd: smaller, and slower to read");
    inputs_.declare(options);
  }

  int run() override {
    check_output();
    if (range_ == all_time) {
      inputs_.convert(output_.path(), archive_);
      return 0;
    }
    const trace::Reader& reader = inputs_.open();
    warn_if_outside(reader, range_);
    trace::copy(reader, output_.path(),
                {.archive = archive_, .from = range_.from, .to = range_.to});
    return 0;
  }

  Period range_ = all_time;

 private:
  void check_output() const {
    const std::string& path = output_.path();
    if (path.empty() || path == "-") throw UsageError("--output must name a file");
    const auto status = std::filesystem::status(path);
    if (exists(status) && !is_regular_file(status)) {
      throw std::runtime_error(path + ": is not a regular file");
    }
    output_.claim(inputs_.paths(), {.copy = true});
  }

  Output output_;
  bool archive_ = false;
  Inputs inputs_{Inputs::Axis::shared};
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
    options.window(range_);
    ConvertCommand::declare(options);
  }
  int run() override {
    if (range_ == all_time) throw UsageError("give --from, --to or both");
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

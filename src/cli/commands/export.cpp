#include "formats/common/export.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "base/output.hpp"
#include "base/scratch.hpp"
#include "cli/inputs.hpp"
#include "cli/output.hpp"
#include "sql/database.hpp"

namespace telltale::cli {
namespace {

class Export final : public Command {
  void declare(Options& options) override {
    std::vector<std::string> names;
    std::string help = "The format:";
    for (const exports::Format& format : exports::formats()) {
      names.emplace_back(format.name);
      help += fmt::format("\n{}: {}", format.name, format.description);
    }
    options.choice("--to", format_, names, help).required();
    output_.declare(options, "PATH", "The file or folder to write").required();
    options
        .custom("--omit", "PARTS", "Leave out some of allocs,updates,boot,deaths,others (gctrace)",
                [this](const std::string& parts) { add_omitted(parts); })
        .repeatable();
    options.count("--process", process_, "Which process, by its _process number (gctrace)");
    options.window(range_, "--until");
    inputs_.declare(options);
  }

  int run() override {
    const exports::Format& format =
        *std::ranges::find(exports::formats(), format_, &exports::Format::name);
    check_options(format);
    output_.claim(inputs_.paths(), {.format = format.name});
    const trace::Reader& reader = inputs_.open();
    Progress progress("Exporting");
    format.write(reader, output_.path(),
                 {.omit = omitted_,
                  .process = process_,
                  .duckdb = sql::duckdb_library(),
                  .scratch_folder = scratch_folder,
                  .from = range_.from,
                  .to = range_.to,
                  .progress = [&](double fraction) { progress.update(fraction); },
                  .warn =
                      [&](std::string_view text) {
                        progress.clear();
                        warn(text);
                      }});
    return 0;
  }

  void add_omitted(const std::string& parts) {
    std::istringstream list(parts);
    for (std::string part; std::getline(list >> std::ws, part, ',');) omitted_.push_back(part);
  }

  void check_options(const exports::Format& format) const {
    for (const std::string& part : omitted_) {
      if (format.omittable.empty()) throw UsageError("--omit does not apply to " + format_);
      if (std::ranges::count(format.omittable, part) == 0) {
        throw UsageError(
            fmt::format("--omit: '{}' is not one of {}", part, fmt::join(format.omittable, ", ")));
      }
    }
    if (process_ && !format.one_process) throw UsageError("--process does not apply to " + format_);
    if (range_ != all_time && !format.takes_range) {
      throw UsageError("--from and --until do not apply to " + format_ + "; use `cut` first");
    }
  }

  Inputs inputs_{Inputs::Axis::shared};
  Period range_ = all_time;
  std::string format_;
  Output output_;
  std::vector<std::string> omitted_;
  std::optional<std::uint64_t> process_;
};

const Registration export_command{
    {.name = "export",
     .group = Group::files,
     .summary = "Write a trace in another tool's format",
     .examples = "telltale export --to perfetto --from 2s --until 3s -o run.pftrace run.tell\n"
                 "telltale export --to ctf -o run.ctf run.tell\n"
                 "telltale export --to gctrace -o run.gctrace run.tell\n"
                 "telltale export --to gctrace --omit updates,others -o - run.tell"},
    make<Export>};

}  // namespace
}  // namespace telltale::cli

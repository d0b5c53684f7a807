#include <filesystem>

#include "base/output_file.hpp"
#include "viewer/server/document.hpp"

namespace telltale::cli {
namespace {

class ReportCommand final : public Command {
  void declare(Options& options) override {
    options.text("-o,--output", "FILE", path_, "The page to write; - is standard output")
        .required();
    inputs_.declare(options);
  }

  int run() override {
    for (const std::string& input : inputs_.paths()) {
      std::error_code absent;
      if (std::filesystem::equivalent(input, path_, absent)) {
        throw UsageError(path_ + " is an input; name another output");
      }
    }
    Summaries summaries;
    Reading reading(inputs_, summaries, 0);
    reading.timeline().summarise(view::Timeline::Scope::charts);
    inputs_.show_warnings(reading.reader());
    const std::string document = report_document(reading);
    OutputFile file(path_);
    file.write(document);
    file.close();
    return 0;
  }

  std::string path_;
  Inputs inputs_;
};

const Registration report_command{
    {.name = "report",
     .summary = "Write the overview and charts as one page, to attach to a bug",
     .details = "The page is under 2 MB and needs no network. It has what `telltale view` shows,\n"
                "but for the timeline and SQL.",
     .examples = "telltale report -o report.html run.tell"},
    make<ReportCommand>};

}  // namespace
}  // namespace telltale::cli

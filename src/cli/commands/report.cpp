#include "base/output_file.hpp"
#include "cli/inputs.hpp"
#include "cli/output.hpp"
#include "viewer/server/document.hpp"

namespace telltale::cli {
namespace {

class ReportCommand final : public Command {
  void declare(Options& options) override {
    output_.declare(options, "FILE", "The page to write; - is standard output").required();
    options.window(window_);
    inputs_.declare(options);
  }

  int run() override {
    output_.claim(inputs_.paths(), {});
    view::Subject subject = inputs_.to_view();
    subject.window = window_;
    view::Summaries summaries;
    view::Opening opening(subject, summaries, 0);
    inputs_.show_warnings(opening.reader());
    warn_if_outside(opening.reader(), window_);
    const std::string document = report_document(opening);
    OutputFile file(output_.path());
    file.write(document);
    file.close();
    return 0;
  }

  Output output_;
  Period window_ = all_time;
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

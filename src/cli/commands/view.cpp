#include <iostream>
#include <iterator>

#include "base/output.hpp"
#include "cli/inputs.hpp"
#include "viewer/server/browser.hpp"
#include "viewer/server/query.hpp"
#include "viewer/server/questions.hpp"
#include "viewer/server/site.hpp"

namespace telltale::cli {
namespace {

class ViewCommand final : public Command {
  void declare(Options& options) override {
    options.count("--port", port_, "Listen on this port of 127.0.0.1 (default: any that is free)");
    options.flag("--no-open", no_open_, "Print the address, and start no browser");
    inputs_.declare(options);
  }

  int run() override {
    if (port_ > UINT16_MAX) throw UsageError("--port must be at most 65535");
    view::Session session(inputs_.to_view());
    view::Site(session).serve(static_cast<int>(port_), [&](const std::string& address) {
      print("{}\n", address);
      flush_output();
      if (!no_open_) view::open_in_browser(address);
    });
  }

  std::uint64_t port_ = 0;
  bool no_open_ = false;
  Inputs inputs_;
};

const Registration view_command{
    {.name = "view",
     .group = Group::reading,
     .summary = "Explore a trace in the browser, however large, even while it grows",
     .details = "Serves a timeline, the analyses and SQL on this machine alone, until Ctrl-C. The\n"
                "address holds a secret: whoever has it can read the trace. BROWSER names the\n"
                "program that opens it.",
     .examples = "telltale view run.tell\n"
                 "telltale view --no-open --port 8080 runs/"},
    make<ViewCommand>};

class ViewQueryCommand final : public Command {
  void declare(Options& options) override {
    options.count("--run", run_, "Which run");
    options.choice("--form", form_, {"page", "csv", "json"}, "A page's table, or all as text");
    inputs_.declare(options);
  }

  int run() override {
    try {
      const std::string statements(std::istreambuf_iterator<char>(std::cin), {});
      write_output(view::answer_query(inputs_.open_run(run_), statements, form_));
    } catch (const std::exception& error) {
      write_output(view::failure_json(error.what()));
    }
    return 0;
  }

  trace::RunId run_ = 0;
  std::string form_ = "page";
  Inputs inputs_;
};

const Registration view_query_command{
    {.name = "view-query", .group = Group::unlisted, .summary = "Answer the viewer's SQL"},
    make<ViewQueryCommand>};

}  // namespace
}  // namespace telltale::cli

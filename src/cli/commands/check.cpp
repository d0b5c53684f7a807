#include <algorithm>
#include <filesystem>

#include "base/json.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "model/coverage.hpp"
#include "telltale/reader.hpp"

namespace telltale::cli {
namespace {

struct Verdict {
  std::string file;
  std::vector<trace::Fault> faults;
  bool complete = false;  ///< A sound file may still lack events.
};

std::vector<std::string> traces_at(const std::string& path) {
  if (std::error_code ignored; !std::filesystem::is_directory(path, ignored)) return {path};
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(path)) {
    if (entry.path().extension() == ".tell") files.push_back(entry.path());
  }
  if (files.empty()) throw trace::Error(path + ": holds no trace (*.tell)");
  std::ranges::sort(files);
  return files;
}

void show_verdict(const Verdict& verdict) {
  const std::string file = printable(verdict.file);
  if (verdict.faults.empty()) {
    print("{}: {}{}\n", file, styled("ok", Style::green),
          verdict.complete ? "" : ", but not complete: `telltale summary` says what it lacks");
  }
  for (const trace::Fault& fault : verdict.faults) {
    print("{}: offset {}: {}\n", file, fault.offset, styled(printable(fault.what), Style::red));
  }
}

void describe_verdict(Json& json, const Verdict& verdict) {
  json.member("file", verdict.file);
  json.member("complete", verdict.complete);
  json.array("faults", [&] {
    for (const trace::Fault& fault : verdict.faults) {
      json.object([&] {
        json.member("offset", fault.offset);
        json.member("what", fault.what);
      });
    }
  });
}

class CheckCommand final : public Command {
  void declare(Options& options) override {
    options.flag("--json", json_, "Print an array of objects, one for each file");
    options.text("TRACE", "", paths_, "Traces, or folders of traces").required();
  }

  int run() override {
    for (const std::string& path : paths_) {
      for (const std::string& file : traces_at(path)) check_file(file);
    }
    if (json_) {
      Json json;
      json.array([&] {
        for (const Verdict& each : verdicts_) json.object([&] { describe_verdict(json, each); });
      });
    }
    return failed_ ? 1 : 0;
  }

  void check_file(const std::string& file) {
    try {
      Verdict verdict{file, trace::check(file)};
      verdict.complete = verdict.faults.empty() && model::Coverage(trace::Reader(file)).complete();
      failed_ = failed_ || !verdict.faults.empty();
      if (!json_) show_verdict(verdict);
      verdicts_.push_back(std::move(verdict));
    } catch (const trace::Error& error) {
      report_error(error.what());
      failed_ = true;
    }
  }

  std::vector<std::string> paths_;
  std::vector<Verdict> verdicts_;
  bool json_ = false;
  bool failed_ = false;
};

const Registration check_command{
    {.name = "check",
     .group = Group::files,
     .summary = "Verify every block of a trace, and give the offset of each fault",
     .details = "Exits with 1 if there is a fault. Other commands still read what is intact.",
     .examples = "telltale check run.tell\n"
                 "telltale check --json archive/"},
    make<CheckCommand>};

}  // namespace
}  // namespace telltale::cli

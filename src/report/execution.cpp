#include "report/execution.hpp"

#include <algorithm>
#include <cassert>
#include <stdexcept>

#include "base/drawing.hpp"
#include "base/text.hpp"
#include "domains/standard.hpp"
#include "model/clocks/alignment.hpp"
#include "model/runs.hpp"

namespace telltale::report {
namespace {

model::Coverage default_coverage(const Definition& definition, const trace::Reader& reader,
                                 Period window) {
  return model::Coverage(reader).about(definition.subjects).during(window);
}

bool finds_nothing_to_read(const Definition& definition, const trace::Reader& reader) {
  return !definition.when_absent.empty() && !definition.applies(reader);
}

/// As a lead to a sentence. Empty if there is only one process to speak of.
std::string whose(const trace::Reader& reader, std::optional<trace::ProcessId> id) {
  if (!id || reader.processes().size() == 1) return {};
  const trace::Process& process = reader.processes()[*id];
  const std::string run = reader.runs().size() > 1 ? model::run_name(reader, process.run) : "";
  if (reader.runs()[process.run].processes.size() == 1) return run + ": ";
  return fmt::format("{}{}{} {}: ", run, run.empty() ? "" : ", ", process.rank ? "rank" : "pid",
                     process.rank.value_or(process.pid));
}

template <class Remark>
void print_remarks(Sink& out, const trace::Reader& reader, const std::vector<Remark>& remarks) {
  constexpr std::size_t shown = 8;
  for (std::size_t i = 0; i < std::min(shown, remarks.size()); ++i) {
    const Remark& remark = remarks[i];
    print_paragraph(out, "  - ", whose(reader, remark.process) + remark.text + " " + remark.advice);
  }
  if (remarks.size() > shown) out.print("  --json has {} more.\n", remarks.size() - shown);
}

void print_result(Sink& out, const trace::Reader& reader, const Result& result) {
  if (result.layout != Result::Layout::framed) return result.text(out);
  if (!result.findings.empty()) {
    out.print("{}\n", out.styled("Findings", Style::bold));
    print_remarks(out, reader, result.findings);
    out.write("\n");
  }
  const std::vector<std::string> limits = result.coverage->sentences();
  for (const std::string& sentence : limits) print_paragraph(out, "! ", sentence);
  if (!limits.empty()) out.write("\n");
  result.text(out);
  if (!result.unseen.empty()) {
    print_heading(out, "Unseen");
    print_remarks(out, reader, result.unseen);
  }
}

void write_remarks(Json& json, const trace::Reader& reader,
                   const std::vector<model::Finding>& findings,
                   const std::vector<model::Unseen>& unseen) {
  json.array("findings", [&] {
    for (const model::Finding& finding : findings) model::write(json, reader, finding);
  });
  json.array("unseen", [&] {
    for (const model::Unseen& one : unseen) model::write(json, one);
  });
}

/// What every report has comes first, so that no limit on the JSON's size can cut it.
void write_result(Json& json, const Definition& definition, const trace::Reader& reader,
                  const Result& result) {
  std::vector<model::Unseen> unseen = result.unseen;
  if (finds_nothing_to_read(definition, reader)) {
    unseen.push_back({"not_recorded", std::string(definition.when_absent)});
  }
  write_remarks(json, reader, result.findings, unseen);
  result.coverage->write(json);
  result.json(json);
}

}  // namespace

std::unique_ptr<Result> run_on(const Definition& definition, const Report& report,
                               const Request& request) {
  const model::Coverage before(request.reader);
  std::unique_ptr<Result> result = report.run(request);
  if (before.stale()) {
    // Damage that it met on the way was not allowed for in what it had worked out by then.
    Request again = request;
    again.unaligned = nullptr;
    result = report.run(again);
  }
  if (!result->coverage) {
    result->coverage = default_coverage(definition, request.reader, request.window);
  }
  model::rank(result->findings);
  return result;
}

Execution::Execution(const Definition& definition, const Report& report, const Request& request,
                     bool aligned)
    : definition_(definition), reader_(request.reader), window_(request.window) {
  const std::size_t runs = reader_.runs().size();
  if (definition.spans_runs || runs <= 1) {
    parts_.push_back({0, run_on(definition, report, request)});
    return;
  }
  for (trace::RunId run = 0; run < runs; ++run) {
    trace::Reader& alone = run_readers_.emplace_back(reader_.only(run));
    if (aligned && !definition.aligns_clocks) model::align(alone);
    const auto progress = [&](double fraction) {
      request.progress((run + fraction) / static_cast<double>(runs));
    };
    const Request part{alone, window_, request.purpose, progress,
                       aligned && definition.aligns_clocks ? &alone : nullptr};
    parts_.push_back({run, run_on(definition, report, part)});
  }
}

void Execution::text(Sink& out) const {
  if (run_readers_.empty()) return print_result(out, reader_, *parts_.front().result);
  for (const Part& part : parts_) {
    if (part.result->layout != Result::Layout::data) {
      const std::string title = "== " + printable(model::run_name(reader_, part.run)) + " ==";
      out.print("{}{}\n", part.run == 0 ? "" : "\n", out.styled(title, Style::cyan));
    }
    print_result(out, run_readers_[part.run], *part.result);
  }
}

void Execution::json(Json& json) const {
  json.object([&] {
    if (!run_readers_.empty()) return json_of_runs(json);
    write_result(json, definition_, reader_, *parts_.front().result);
    if (reader_.runs().size() > 1) model::write_runs(json, reader_);
  });
}

// A run numbers its processes from 0. Outside `runs` they have their numbers among all the inputs.
void Execution::json_of_runs(Json& json) const {
  Gathered all;
  for (const Part& part : parts_) {
    const auto add = [&](auto& remarks, const auto& more) {
      for (auto remark : more) {
        if (remark.process) remark.process = reader_.runs()[part.run].processes.at(*remark.process);
        remarks.push_back(std::move(remark));
      }
    };
    add(all.findings, part.result->findings);
    add(all.unseen, part.result->unseen);
  }
  model::rank(all.findings);
  write_remarks(json, reader_, all.findings, all.unseen);
  default_coverage(definition_, reader_, window_).write(json);
  json.objects("runs", parts_, [&](const Part& part) {
    const trace::Run& run = reader_.runs()[part.run];
    json.member("name", model::run_name(reader_, part.run));
    json.array("files", [&] {
      for (const trace::Input& file : run.files) json.value(file.name);
    });
    json.values("processes", run.processes);
    json.object("result",
                [&] { write_result(json, definition_, run_readers_[part.run], *part.result); });
  });
}

std::vector<std::string> Execution::warnings() const {
  std::vector<std::string> all = domains::warnings(reader_);
  for (const Part& part : parts_) {
    std::vector<std::string> own = part.result->warnings();
    if (finds_nothing_to_read(definition_,
                              run_readers_.empty() ? reader_ : run_readers_[part.run])) {
      own.emplace_back(definition_.when_absent);
    }
    if (part.result->layout == Result::Layout::data) {
      std::ranges::copy(part.result->coverage->sentences(), std::back_inserter(own));
    }
    const std::string lead = run_readers_.empty() ? "" : model::run_name(reader_, part.run) + ": ";
    for (const std::string& warning : own) all.push_back(lead + warning);
  }
  for (const trace::Reader& reader : run_readers_) {
    std::ranges::copy(reader.warnings(), std::back_inserter(all));
  }
  return all;
}

std::string Execution::failure() const {
  for (const Part& part : parts_) {
    if (!part.result->failure.empty()) return part.result->failure;
  }
  return {};
}

Gathered gather_findings(const Request& request) {
  assert(request.unaligned == nullptr);
  Gathered all;
  for (const Definition& definition : definitions()) {
    const bool may_find = definition.may_find != nullptr && definition.may_find(request.reader);
    if (definition.gathers_findings || !(may_find || definition.applies(request.reader))) continue;
    try {
      const std::unique_ptr<Result> result =
          run_on(definition, *definition.make(),
                 {request.reader, request.window, Purpose::findings, request.progress});
      std::ranges::move(result->findings, std::back_inserter(all.findings));
      for (model::Unseen& unseen : result->unseen) {
        if (std::ranges::count(all.unseen, unseen) == 0) all.unseen.push_back(std::move(unseen));
      }
    } catch (const std::runtime_error& error) {
      all.unseen.push_back(
          {.kind = "report_failed",
           .text = fmt::format("`{}` failed: {}.", definition.name, error.what())});
    }
  }
  model::rank(all.findings);
  return all;
}

std::unique_ptr<Report> make_for(const Definition& definition, const PageQuestion& question,
                                 std::optional<trace::ProcessId> process) {
  std::unique_ptr<Report> report = definition.make();
  Options options;
  report->declare(options);
  auto given = question.options;
  if (process) given.emplace_back("--process", std::to_string(*process));
  for (const auto& [name, value] : given) {
    const auto option = std::ranges::find(options.all(), name, &Option::names);
    if (option == options.all().end()) {
      throw std::logic_error(fmt::format("{} has no option {}", definition.name, name));
    }
    option->take(value);
  }
  return report;
}

}  // namespace telltale::report

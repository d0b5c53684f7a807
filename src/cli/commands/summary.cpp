#include <fmt/chrono.h>

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>

#include "base/drawing.hpp"
#include "base/json.hpp"
#include "base/output.hpp"
#include "base/table.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/inputs.hpp"
#include "model/census.hpp"
#include "model/coverage.hpp"
#include "model/fields.hpp"
#include "model/runs.hpp"

namespace telltale::cli {
namespace {

constexpr std::size_t most_rows_by_default = 20;

/// What the index says, less the damage that has been found.
struct Census {
  Census(const trace::Reader& reader, bool read_whole)
      : totals(reader.totals()),
        streams(model::streams_as_read(reader)),
        coverage(reader),
        verified(read_whole) {}

  const trace::Totals& totals;
  std::vector<trace::Stream> streams;
  model::Coverage coverage;
  bool verified;

  /// Versions of a type count together.
  [[nodiscard]] std::map<std::string_view, std::uint64_t> by_name(
      const trace::Reader& reader) const {
    std::map<std::string_view, std::uint64_t> counts;
    for (std::size_t id = 0; id < reader.types().size(); ++id) {
      if (totals.events_by_type[id] != 0)
        counts[reader.types()[id].name] += totals.events_by_type[id];
    }
    return counts;
  }
};

void describe_process(Json& json, const trace::Reader& reader, const trace::Process& process) {
  json.member("pid", process.pid);
  json.member("rank", process.rank);
  json.member("run", process.run);
  json.member("command", process.command);
  json.member("host", process.host);
  json.member("file", process.file);
  json.member("library_version", process.library_version);
  json.member("format_version", process.format_version);
  json.member("wall_start_ns",
              process.wall_start != 0 ? std::optional(process.wall_start) : std::nullopt);
  json.member("start_ns", process.start);
  json.member("end_ns", process.end);
  json.member("ending", model::name_of(process.ending));
  json.member("mode", process.ring_mode ? "ring" : "stream");
  json.object("properties", [&] {
    for (const auto& [name, value] : process.properties) json.member(name, value);
  });
  json.array("settings", [&] {
    for (const trace::Setting& setting : process.settings) {
      json.object([&] {
        json.member("type", reader.types()[setting.type].name);
        json.member("time_ns", setting.time);
        json.member("sample_every", setting.sample_every);
        json.member("threshold_ns", setting.threshold);
        json.member("off", setting.off);
      });
    }
  });
}

void print_summary_json(const trace::Reader& reader, const Census& census) {
  const trace::Totals& totals = census.totals;
  Json json;
  json.object([&] {
    json.member("events", totals.events);
    census.coverage.write(json);
    json.member("refused", totals.refused);
    json.member("intact", totals.complete);
    json.member("verified", census.verified);
    json.member("bytes", totals.bytes);
    json.member("start_ns", totals.start);
    json.member("end_ns", totals.end);
    json.object("types", [&] {
      for (const auto& [name, count] : census.by_name(reader)) json.member(name, count);
    });
    model::write_runs(json, reader);
    json.array("processes", [&] {
      for (const trace::Process& process : reader.processes()) {
        json.object([&] { describe_process(json, reader, process); });
      }
    });
    json.array("streams", [&] {
      for (const trace::Stream& stream : census.streams) {
        json.object([&] {
          json.member("process", stream.process);
          json.member("name", stream.name);
          json.member("thread", stream.thread);
          json.member("observed", stream.observed);
          json.member("events", stream.events);
          json.member("lost", stream.lost);
        });
      }
    });
    json.array("warnings", [&] {
      for (const std::string& warning : reader.warnings()) json.value(warning);
    });
  });
}

class SummaryText {
 public:
  SummaryText(const trace::Reader& reader, const Census& census, bool all)
      : reader_(reader), census_(census), limit_(all ? SIZE_MAX : most_rows_by_default) {}

  void show() const {
    show_totals();
    show_runs();
    show_processes();
    show_streams();
    show_types();
  }

 private:
  void show_totals() const {
    const trace::Totals& totals = census_.totals;
    Table table({{""}, {""}});
    table.add({"Events", format_count(totals.events)});
    table.add({"Lost", format_count(totals.lost)});
    if (totals.overwritten != 0) table.add({"Overwritten", format_count(totals.overwritten)});
    if (totals.refused != 0) table.add({"Refused names", format_count(totals.refused)});
    const char* yes = census_.verified ? "yes" : "as far as its index tells; --verify reads it all";
    table.add({"Complete", census_.coverage.complete() ? yes : "no"});
    if (reader_.runs().size() <= 1) table.add({"Duration", time_between(totals.start, totals.end)});
    std::string size = format_size(totals.bytes);
    if (totals.events != 0) {
      size += fmt::format(" ({:.2f} bytes an event)",
                          static_cast<double>(totals.bytes) / static_cast<double>(totals.events));
    }
    table.add({"Size", size});
    table.print();
    const std::vector<std::string> limits = census_.coverage.sentences();
    if (!limits.empty()) print("\n");
    for (const std::string& sentence : limits) print_paragraph(standard_output(), "! ", sentence);
  }

  static std::string time_between(Time start, Time end) {
    return format_duration(static_cast<double>(end) - static_cast<double>(start));
  }

  void show_runs() const {
    const std::vector<trace::Run>& runs = reader_.runs();
    if (runs.size() <= 1) return;
    Table table({{"Run", Align::right},
                 {"Processes", Align::right},
                 {"Duration", Align::right},
                 {"Files"}});
    for (trace::RunId id = 0; id < std::min(runs.size(), limit_); ++id) {
      table.add({std::to_string(id), format_count(runs[id].processes.size()),
                 time_between(runs[id].start, runs[id].end), model::run_name(reader_, id)});
    }
    print("\n");
    table.print();
    mention_the_rest(runs.size(), "more run");
  }

  void show_processes() const {
    const std::vector<trace::Process>& processes = reader_.processes();
    std::vector<std::uint64_t> events(processes.size());
    for (const trace::Stream& stream : census_.streams) events[stream.process] += stream.events;
    for (const std::size_t id :
         busiest(events.size(), [&](std::size_t at) { return events[at]; })) {
      const trace::Process& process = processes[id];
      print("\n{} {}\n", styled(fmt::format("Process {}", id), Style::bold),
            printable(process.command));
      Table table({{""}, {""}}, 2);
      if (reader_.runs().size() > 1) table.add({"file", process.file});
      if (process.pid != 0) table.add({"pid", fmt::format("{} on {}", process.pid, process.host)});
      if (process.wall_start != 0) {
        const std::time_t seconds = process.wall_start / 1'000'000'000;
        table.add({"started", fmt::format("{:%F %T %z}", fmt::localtime(seconds))});
      }
      table.add({"recording",
                 fmt::format("{}, {} mode, version {}", model::name_of(process.ending),
                             process.ring_mode ? "ring" : "stream", process.library_version)});
      for (const auto& [name, value] : process.properties) table.add({name, value});
      for (const trace::Setting& setting : process.settings) {
        table.add({reader_.types()[setting.type].name, describe_setting(setting)});
      }
      table.print();
    }
    mention_the_rest(processes.size(), "more process");
  }

  static std::string describe_setting(const trace::Setting& setting) {
    std::string text = fmt::format("from {}, keeps ", format_time(setting.time));
    if (setting.off) return text + "none";
    text += setting.sample_every > 1 ? fmt::format("1 in {}", setting.sample_every) : "all";
    if (setting.threshold > 0) text += " of at least " + format_duration(setting.threshold);
    return text;
  }

  void show_streams() const {
    const std::vector<trace::Stream>& streams = census_.streams;
    if (streams.empty()) return;
    Table table({{"Stream", Align::right},
                 {"Process", Align::right},
                 {"Thread", Align::right},
                 {"Events", Align::right},
                 {"Lost", Align::right},
                 {"Name"}});
    for (const std::size_t id :
         busiest(streams.size(), [&](std::size_t at) { return streams[at].events; })) {
      const trace::Stream& stream = streams[id];
      table.add({std::to_string(id), std::to_string(stream.process),
                 stream.thread != 0 ? std::to_string(stream.thread) : "",
                 format_count(stream.events), format_count(stream.lost),
                 stream.observed ? stream.name + " (watched)" : stream.name});
    }
    print("\n");
    table.print();
    mention_the_rest(streams.size(), "more stream");
  }

  void show_types() const {
    const auto counts = census_.by_name(reader_);
    if (counts.empty()) return;
    std::vector<std::pair<std::string_view, std::uint64_t>> rows(counts.begin(), counts.end());
    std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.second; });
    Table table({{"Type"}, {"Events", Align::right}, {"Share", Align::right}});
    for (const auto& [name, count] : rows) {
      const double share = static_cast<double>(count) / static_cast<double>(census_.totals.events);
      table.add({std::string(name), format_count(count), format_share(share)});
    }
    print("\n");
    table.print();
  }

  /// The numbers of those to show, with the most events first.
  [[nodiscard]] std::vector<std::size_t> busiest(
      std::size_t count, const std::function<std::uint64_t(std::size_t)>& events_of) const {
    std::vector<std::size_t> shown(count);
    std::iota(shown.begin(), shown.end(), 0);
    std::ranges::stable_sort(shown, std::greater(), events_of);
    shown.resize(std::min(count, limit_));
    return shown;
  }

  void mention_the_rest(std::size_t count, std::string_view noun) const {
    if (count > limit_) print("and {}; --all shows them\n", format_count(count - limit_, noun));
  }

  const trace::Reader& reader_;
  const Census& census_;
  std::size_t limit_;
};

class SummaryCommand final : public Command {
  void declare(Options& options) override {
    options.flag("--json", json_, "Print one JSON object");
    options.flag("--all", all_, "List every process and stream, not just 20");
    options.flag("--verify", verify_, "Read every block, however large the trace");
    inputs_.declare(options);
  }

  int run() override {
    const trace::Reader& reader = inputs_.open();
    if (verify_) {
      Progress progress("Verifying");
      model::verify(reader, [&](double fraction) { progress.update(fraction); });
    }
    const Census census(reader, verify_ || model::is_verified(reader));
    json_ ? print_summary_json(reader, census) : SummaryText(reader, census, all_).show();
    return 0;
  }

  bool json_ = false;
  bool all_ = false;
  bool verify_ = false;
  Inputs inputs_;
};

const Registration summary_command{
    {.name = "summary",
     .group = Group::reading,
     .summary = "Show what a trace holds, what made it and what it lacks",
     .details = "Above 128 MiB the counts come from the trace's index, so damage to its events\n"
                "goes unnoticed without --verify.",
     .examples = "telltale summary run.tell\n"
                 "telltale summary --json runs/ | jq .types"},
    make<SummaryCommand>};

}  // namespace
}  // namespace telltale::cli

#include <fmt/core.h>

#include <deque>
#include <map>

#include "formats/charm/projections_layout.hpp"
#include "formats/charm/ptc.hpp"
#include "formats/charm/timeline.hpp"
#include "formats/charm/tracecore_language.hpp"
#include "formats/charm/tracecore_log.hpp"
#include "formats/common/import.hpp"

namespace telltale::import::charm {
namespace {

/// The writer allows 31.
constexpr std::size_t max_languages = 255;

using Languages = std::map<std::string, Language>;

class CoreProcessor {
 public:
  CoreProcessor(Run& run, std::int32_t processor)
      : run_(run),
        processor_(processor),
        process_(run.add_processor(processor)),
        output_{run.writer(), run.writer().add_stream(process_, fmt::format("PE {}", processor))},
        warnings_(run.writer(), process_),
        timeline_(run, output_) {}

  void read(const ProcessorLogs& files, const Ptc& ptc, Languages& languages) {
    std::deque<LanguageLog> logs;
    std::vector<Layer> layers;
    for (const auto& [name, file] : files) {
      const auto listed = ptc.languages.find(name);
      logs.emplace_back(file, listed != ptc.languages.end() ? listed->second.number : 0, warnings_);
      layers.push_back({&languages.try_emplace(name, name, run_.writer()).first->second,
                        name == "charm", name == "machine"});
    }
    Walk walk(logs);
    while (const std::optional<std::size_t> next = walk.next()) {
      take(layers[*next], logs[*next].record());
    }
    timeline_.finish(latest_);
    for (const LanguageLog& log : logs) warnings_.finish(log.lines().source());
    warn_of_absences(files, ptc, walk);
  }

 private:
  struct Layer {
    Language* language;
    bool is_charm;
    bool is_machine;
  };

  void take(const Layer& layer, const CoreRecord& record) {
    layer.language->emit(output_, record);
    latest_ = std::max(latest_, record.time);
    run_.saw_time(record.time);
    if (layer.is_charm) derive(record);
    if (layer.is_machine && record.event == 6) timeline_.begin(Timeline::State::idle, record.time);
    if (layer.is_machine && record.event == 7) timeline_.end(Timeline::State::idle, record.time);
  }

  /// The language `charm` numbers its events as Projections does.
  void derive(const CoreRecord& record) {
    using enum RecordType;
    using State = Timeline::State;
    const auto at = [&](std::size_t i) { return i < record.ints.size() ? record.ints[i] : -1; };
    const trace::Time time = record.time;
    if (record.event < 0 || record.event > static_cast<int>(user_event_pair)) return;
    switch (static_cast<RecordType>(record.event)) {
      case creation:
        return timeline_.send(time, {at(1), at(2), at(4)});
      case begin_processing:
        return timeline_.begin_execution(time, {at(1), at(2), at(4)}, at(3));
      case end_processing:
        return timeline_.end_execution(time);
      case begin_computation:
        running_ = true;
        return;
      case end_computation:
        running_ = false;
        return timeline_.stop(time);
      case begin_pack:
        return timeline_.begin(State::packing, time);
      case end_pack:
        return timeline_.end(State::packing, time);
      case begin_unpack:
        return timeline_.begin(State::unpacking, time);
      case end_unpack:
        return timeline_.end(State::unpacking, time);
      case user_event_pair:
        return timeline_.half_region(time, run_.name(Named::event, at(0)), at(1));
      default:
        return;
    }
  }

  void warn_of_absences(const ProcessorLogs& files, const Ptc& ptc, const Walk& walk) {
    const std::string& base = run_.set().base;
    for (const auto& [name, language] : ptc.languages) {
      if (files.contains(name)) continue;
      warnings_.missing(fmt::format("{}.{}.{}.log: missing or empty", base, processor_, name));
    }
    if (!walk.first_break().empty()) {
      warnings_.missing(fmt::format(
          "{}: a record that links to this one is missing, so a log of processor {} is cut short "
          "or changed; where links fail, records are ordered by time",
          walk.first_break(), processor_));
    } else if (running_) {
      warnings_.missing(
          fmt::format("{}: the log is cut short: the run does not end", files.at("charm").name));
    }
  }

  Run& run_;
  std::int32_t processor_;
  trace::Writer::Process process_;
  Output output_;
  Warnings warnings_;
  Timeline timeline_;
  trace::Time latest_ = 0;
  bool running_ = false;
};

/// A log that came through a pipe or was renamed says in its header whose it is.
FileSet lone_tracecore_log(const File& file) {
  Lines lines(file);
  Words words(lines.next() ? lines.text() : "");
  const bool is_log = words.word() == tracecore_header;
  const std::string_view whose = words.word();
  const std::size_t dot = whose.find('.');
  std::int32_t processor = 0;
  if (!is_log || dot == std::string_view::npos || !Words(whose.substr(0, dot)).decimal(processor) ||
      processor < 0) {
    throw trace::Error(file.name +
                       ": a TraceCore run is a set of files, found by their names; give the path "
                       "of its BASE.ptc, with the logs beside it");
  }
  return {file.name, {}, {}, {{processor, {{std::string(whose.substr(dot + 1)), file}}}}};
}

void check_language_count(std::size_t count, const Run& run) {
  if (count <= max_languages) return;
  throw trace::Error(
      fmt::format("{}: over the limit of {} languages", run.set().base, max_languages));
}

void read_tracecore(const File& file, const Options& /*options*/, trace::Writer& writer) {
  const std::optional<std::string> base = base_of(file, Flavour::tracecore);
  Run run(base ? find_set(*base, Flavour::tracecore) : lone_tracecore_log(file), writer);
  const std::optional<File>& ptc_file = run.set().ptc;
  const Ptc ptc = ptc_file ? read_ptc(*ptc_file) : Ptc{};
  check_language_count(ptc.languages.size(), run);
  Languages languages;
  for (const auto& [name, listed] : ptc.languages) {
    Language& language = languages.try_emplace(name, name, writer).first->second;
    for (const std::int32_t event : listed.events) language.declare(event);
  }
  for (const auto& [processor, files] : run.set().logs) {
    check_language_count(files.size(), run);
    CoreProcessor(run, processor).read(files, ptc, languages);
  }
  for (const auto& [name, listed] : ptc.languages) {
    run.set_property(fmt::format("language.{}", listed.number), name);
  }
  if (!ptc_file) {
    run.warnings().remark(run.set().base + ": there is no .ptc file to say which logs the run had");
  } else if (!ptc.problem.empty()) {
    run.warnings().missing(ptc.problem);
  }
  run.finish(ptc.processors);
}

bool recognise_tracecore(const File& file, std::string_view head) {
  if (Words(without_mark(head)).word() == tracecore_header || looks_like_ptc(head)) return true;
  // What a crash leaves of a file, and the .sts that both formats have, are told by the set.
  const bool is_sts = has_suffix(file, ".sts");
  const std::optional<std::string> base = base_of(file, Flavour::tracecore);
  if (!base || !(is_sts || has_suffix(file, ".ptc") || head.empty())) return false;
  if (is_sts && !find_set(*base, Flavour::projections).logs.empty()) return false;
  return !find_set(*base, Flavour::tracecore).logs.empty();
}

}  // namespace

extern const Format tracecore_format{
    .name = "tracecore",
    .description = "Charm++ TraceCore: a .ptc file and a log for each processor and language",
    .recognise = recognise_tracecore,
    .read = read_tracecore,
    .set_of = [](const File& file) { return key_of(file, Flavour::tracecore); }};

}  // namespace telltale::import::charm

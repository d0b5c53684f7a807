#include <fmt/core.h>

#include <array>
#include <utility>

#include "formats/charm/projections_parser.hpp"
#include "formats/charm/timeline.hpp"
#include "formats/common/import.hpp"
#include "formats/common/input/lines.hpp"

namespace telltale::import::charm {
namespace {

constexpr std::string_view projections_header = "PROJECTIONS-RECORD";
constexpr std::uint64_t max_microseconds = max_time / 1000;

bool is_projections_log(std::string_view head) {
  return Words(without_mark(head)).word().starts_with(projections_header);
}

/// The fields of a log's first record of this type, after the type itself.
std::vector<std::int64_t> first_record(const File& log, RecordType type) {
  Source source(log);
  for (std::string_view head = source.peek(head_size); !head.empty();) {
    Words words(take_line(head));
    std::int64_t number = 0;
    if (!words.decimal(number) || number != static_cast<int>(type) || head.empty()) continue;
    std::vector<std::int64_t> fields;
    while (words.decimal(number)) fields.push_back(number);
    return fields;
  }
  return {};
}

/// For want of an .sts, the fields of a send tell the oldest versions from the rest.
int guess_version(const File& log) {
  const std::size_t fields = first_record(log, RecordType::creation).size();
  if (fields == 5) return 10;
  return fields == 6 ? 30 : newest_version;
}

/// For want of a file name.
std::int32_t guess_processor(const File& log) {
  const std::vector<std::int64_t> idle = first_record(log, RecordType::begin_idle);
  const std::vector<std::int64_t> send = first_record(log, RecordType::creation);
  std::int64_t processor = 0;
  if (send.size() > 4) processor = send[4];
  if (idle.size() > 1) processor = idle[1];
  return static_cast<std::int32_t>(std::clamp<std::int64_t>(processor, 0, INT32_MAX));
}

/// What the logs of one run have in common.
struct Dialect {
  struct Known {
    RecordLayout layout;
    trace::Writer::Type id;
  };

  Dialect(const Run& run, int version_in_tenths) : version(version_in_tenths) {
    for (std::size_t type = 0; type < records.size(); ++type) {
      if (const auto layout = layout_of(type, version, run.sts().counter_count > 0)) {
        records[type] = {*layout, run.writer().define(layout->type)};
      }
    }
  }

  int version;
  std::array<std::optional<Known>, static_cast<std::size_t>(RecordType::user_event_pair) + 1>
      records;
  std::uint64_t flushes = 0;
  std::uint64_t unknown_records = 0;
};

class ProjectionsLog {
 public:
  ProjectionsLog(Run& run, Dialect& dialect, std::int32_t processor, const File& file)
      : run_(run),
        dialect_(dialect),
        process_(run.add_processor(processor)),
        output_{run.writer(), run.writer().add_stream(process_, fmt::format("PE {}", processor))},
        warnings_(run.writer(), process_),
        timeline_(run, output_),
        parser_(run.sts(), dialect.version),
        lines_(file) {}

  void read() {
    while (lines_.next()) read_line();
    timeline_.finish(latest_);
    warnings_.finish(lines_.source());
    if (!ended_) warnings_.missing(lines_.where() + ": the log is cut short: the run does not end");
  }

 private:
  void read_line() {
    Words words(lines_.text());
    std::int64_t type = 0;
    if (!words.decimal(type)) return read_other_line(words);
    // A last line without its newline may have lost digits, unless it ends the run.
    if (!lines_.terminated() && !ended_ && type != static_cast<int>(RecordType::end_computation)) {
      return;
    }
    if (type < 0 || type >= std::ssize(dialect_.records)) return keep_unknown(type, words);
    const std::optional<Dialect::Known>& known = dialect_.records[type];
    if (!known) return keep_unknown(type, words);
    if (!parser_.parse(known->layout, words) || !advance_time(static_cast<RecordType>(type))) {
      return warnings_.damage(
          lines_.where(),
          fmt::format("not the fields that {} has in version {}.{}, so it is skipped",
                      known->layout.type.name, dialect_.version / 10, dialect_.version % 10));
    }
    std::vector<trace::Value>& values = parser_.values();
    if (const std::optional<Named> named = known->layout.named) {
      values.emplace_back(run_.name(*named, field(known->layout.named_field)));
    }
    output_.writer.emit(output_.stream, known->id, time_, values);
    derive(static_cast<RecordType>(type));
  }

  void read_other_line(Words words) {
    if (words.empty()) return;
    if (words.word() == projections_header) {
      deltas_ = words.rest().find("DELTA") != std::string_view::npos;
    } else if (lines_.number() == 1 && lines_.text().substr(0, 4).find('\0') != std::string::npos) {
      throw trace::Error(lines_.source().name() +
                         ": binary logs (+binary-trace) are not supported; record text logs");
    } else {
      warnings_.damage(lines_.where(), "not a record, so it is skipped");
    }
  }

  void keep_unknown(std::int64_t type, Words words) {
    ++dialect_.unknown_records;
    if (!unknown_type_) {
      unknown_type_ = output_.writer.define(
          {.name = "projections.unknown",
           .fields = {{"type", trace::FieldType::i64}, {"text", trace::FieldType::string}},
           .description = "A record of no known type, at the time of the one before"});
    }
    output_.instant(*unknown_type_, time_, {type, trimmed(words.rest())});
  }

  bool advance_time(RecordType type) {
    const std::optional<std::uint64_t> written = parser_.time();
    if (!written) return true;
    const bool relative =
        deltas_ && type != RecordType::begin_computation && type != RecordType::end_computation;
    const std::uint64_t microseconds = *written + (relative ? time_ / 1000 : 0);
    if (microseconds > max_microseconds) return false;
    time_ = static_cast<trace::Time>(microseconds * 1000);
    latest_ = std::max(latest_, time_);
    run_.saw_time(time_);
    return true;
  }

  std::int64_t field(std::size_t place) {
    return static_cast<std::int64_t>(parser_.values()[place].bits());
  }
  std::uint32_t name() { return static_cast<std::uint32_t>(parser_.values().back().bits()); }
  Message message() { return {field(1), field(2), dialect_.version >= 20 ? field(4) : 0}; }

  void derive_send(bool to_many) {
    const std::size_t fields = 4 + (dialect_.version >= 20) + (dialect_.version >= 50);
    timeline_.send(time_, message(), to_many ? field(fields) : 1);
  }

  void derive(RecordType type) {
    using enum RecordType;
    using State = Timeline::State;
    switch (type) {
      case creation:
      case creation_bcast:
      case creation_multicast:
        return derive_send(type != creation);
      case begin_processing:
        return timeline_.begin_execution(time_, message(), field(3));
      case end_processing:
        return timeline_.end_execution(time_);
      case begin_idle:
        return timeline_.begin(State::idle, time_);
      case end_idle:
        return timeline_.end(State::idle, time_);
      case begin_pack:
        return timeline_.begin(State::packing, time_);
      case end_pack:
        return timeline_.end(State::packing, time_);
      case begin_unpack:
        return timeline_.begin(State::unpacking, time_);
      case end_unpack:
        return timeline_.end(State::unpacking, time_);
      case begin_interrupt:
        ++dialect_.flushes;
        return timeline_.begin(State::flushing, time_);
      case end_interrupt:
        return timeline_.end(State::flushing, time_);
      case begin_func:
        return timeline_.begin_region(time_, name());
      case end_func:
        return timeline_.end_region(time_, name());
      case begin_user_event_pair:
        return timeline_.begin_region(time_, name(), field(3));
      case end_user_event_pair:
        return timeline_.end_region(time_, name(), field(3));
      case user_event_pair:
        return timeline_.half_region(time_, name(), field(1));
      default:
        return derive_tracing(type);
    }
  }

  void derive_tracing(RecordType type) {
    const auto untraced = Timeline::State::untraced;
    if (type == RecordType::begin_computation) {
      began_ = time_;
    } else if (type == RecordType::end_computation) {
      ended_ = true;
      timeline_.stop(time_);
    } else if (type == RecordType::end_trace) {
      began_.reset();
      timeline_.stop(time_);
      timeline_.begin(untraced, time_);
    } else if (type == RecordType::begin_trace) {
      // With +traceoff, nothing marks that tracing was off from the start.
      if (began_) timeline_.begin(untraced, *began_);
      began_.reset();
      timeline_.end(untraced, time_);
    }
  }

  Run& run_;
  Dialect& dialect_;
  trace::Writer::Process process_;
  Output output_;
  Warnings warnings_;
  Timeline timeline_;
  RecordParser parser_;
  Lines lines_;
  std::optional<trace::Writer::Type> unknown_type_;
  bool deltas_ = false;
  trace::Time time_ = 0;
  trace::Time latest_ = 0;
  std::optional<trace::Time> began_;  ///< Until tracing is first switched.
  bool ended_ = false;
};

/// Summary mode writes BASE.sum.sts, and for each processor a .sum and perhaps a .sumd.
bool is_summary(const File& file, std::string_view head) {
  const std::string_view line = take_line(head);
  return has_suffix(file, ".sum.sts") ||
         (without_mark(line).starts_with("ver:") &&
          (line.find(" interval:") != line.npos || line.find(" intervalSize:") != line.npos));
}

FileSet projections_set(const File& file) {
  Source source(file);
  const std::string_view head = source.peek(head_size);
  if (is_summary(file, head)) {
    throw trace::Error(file.name +
                       ": Projections summary files (-tracemode summary) are not supported, as "
                       "they hold no events; link with -tracemode projections and give BASE.sts");
  }
  if (const auto base = base_of(file, Flavour::projections)) {
    return find_set(*base, Flavour::projections);
  }
  if (!is_projections_log(head)) {
    throw trace::Error(file.name +
                       ": a Projections run is a set of files, found by their names; give the "
                       "path of its BASE.sts, with the logs beside it");
  }
  return {file.name, {}, {}, {{guess_processor(file), {{"", file}}}}};
}

void remark_on_run(const Run& run, const Dialect& dialect) {
  const std::string& base = run.set().base;
  if (!run.sts().version) {
    run.warnings().remark(fmt::format(
        "{}: no .sts file gives the version or any names, so the logs are read as version {}.0",
        base, dialect.version / 10));
  }
  if (dialect.flushes > 0) {
    run.warnings().remark(
        fmt::format("{}: processors stopped to write their logs ({} in all), which inflates the "
                    "times around those flushes; a larger +logsize avoids it",
                    base, dialect.flushes));
  }
  if (dialect.unknown_records > 0) {
    run.warnings().skipped(
        dialect.unknown_records,
        fmt::format("{}: records of unknown types are kept as projections.unknown", base));
  }
}

void read_projections(const File& file, const Options& /*options*/, trace::Writer& writer) {
  Run run(projections_set(file), writer);
  const std::optional<int> version = run.sts().version;
  Dialect dialect(run, version ? *version : guess_version(run.set().logs.begin()->second.at("")));
  for (const auto& [processor, logs] : run.set().logs) {
    ProjectionsLog(run, dialect, processor, logs.at("")).read();
  }
  remark_on_run(run, dialect);
  run.finish(run.sts().processors);
}

bool recognise_projections(const File& file, std::string_view head) {
  if (is_projections_log(head) || looks_like_sts(head) || is_summary(file, head)) return true;
  if (has_suffix(file, ".projrc")) return head.empty() || without_mark(head).starts_with("RC_");
  // A crash leaves files empty, and binary logs have no header: only the set tells what they are.
  const auto base = base_of(file, Flavour::projections);
  if (!base || !(head.empty() || head.substr(0, 4).find('\0') != std::string::npos)) return false;
  return find_set(*base, Flavour::projections).sts.has_value();
}

}  // namespace

extern const Format projections_format{
    .name = "projections",
    .description = "Charm++ Projections: an .sts file and a log for each processor",
    .recognise = recognise_projections,
    .read = read_projections,
    .set_of = [](const File& file) { return key_of(file, Flavour::projections); }};

}  // namespace telltale::import::charm

// Telemetry of the Memory Pool System.
#include <fmt/core.h>

#include <chrono>
#include <optional>
#include <utility>

#include "formats/common/import.hpp"
#include "formats/mps/converter.hpp"
#include "formats/mps/log.hpp"
#include "formats/mps/sorter.hpp"
#include "formats/mps/survey.hpp"

namespace telltale::import::mps {
namespace {

/// A followed log has ended when its arenas are gone and it has not grown for this long.
constexpr std::chrono::seconds quiet_ending{1};

constexpr std::string_view rate_advice = "Give the time-stamp counter's rate with --clock-rate";

class LogImport {
 public:
  LogImport(Form form, const File& file, const Options& options, trace::Writer& writer)
      : form_(form),
        file_(file),
        options_(options),
        writer_(writer),
        process_(writer.add_process({.command = file.name})),
        warnings_(writer, process_) {}

  void run() {
    while (!look_ahead() && options_.wait && flush_and_wait()) {
    }
    if (identity_.table == nullptr) {
      throw trace::Error(fmt::format("{}: {}: not an MPS record", file_.name,
                                     form_ == Form::binary ? "offset 0" : "line 1"));
    }
    const Rate rate = choose_rate();
    describe(rate);
    Converter converter(writer_, process_, *identity_.table, survey_.first_ticks,
                        rate.ticks_per_second);
    convert(converter);
  }

 private:
  [[nodiscard]] std::unique_ptr<Log> open_log(Warnings* warnings, Wait wait) const {
    const auto open = form_ == Form::binary ? open_binary_log : open_text_log;
    return open(file_, *identity_.table, warnings, std::move(wait));
  }

  /// False if a longer log would tell more.
  bool look_ahead() {
    identity_ = identify(form_, Source(file_).peek(head_size));
    if (!identity_.refusal.empty()) {
      throw trace::Error(fmt::format("{}: {}", file_.name, identity_.refusal));
    }
    if (identity_.table == nullptr) return false;
    survey_ = survey(*open_log(nullptr, {}), *identity_.table, form_);
    if (options_.wait) survey_.out_of_batch = false;  // A follower must not be kept waiting.
    return survey_.rate || options_.clock_rate;
  }

  Rate choose_rate() {
    if (options_.clock_rate) return {*options_.clock_rate, "given with --clock-rate"};
    if (survey_.rate) {
      if (options_.note) {
        options_.note(fmt::format("{}: clock rate {}, {}; --clock-rate overrides it", file_.name,
                                  format_rate(survey_.rate->ticks_per_second),
                                  survey_.rate->method));
      }
      warnings_.declare(
          {.sort = trace::Lack::estimated,
           .reason = fmt::format("Every time and duration rests on a clock rate of {}, {}",
                                 format_rate(survey_.rate->ticks_per_second), survey_.rate->method),
           .advice = std::string(rate_advice)});
      return *survey_.rate;
    }
    warnings_.remark(
        fmt::format("{}: too few clock syncs to estimate the clock rate, so a tick is shown as a "
                    "nanosecond; give the rate with --clock-rate",
                    file_.name));
    warnings_.declare({.sort = trace::Lack::estimated,
                       .reason = "Times and durations are in ticks of an unknown rate",
                       .advice = std::string(rate_advice)});
    return {1e9, "assumed, for want of clock syncs"};
  }

  void describe(const Rate& rate) {
    writer_.set_property(process_, "mps.event_version", identity_.table->version());
    writer_.set_property(process_, "mps.event_version_source",
                         identity_.stated ? "EventInit" : "inferred from the records");
    writer_.set_property(process_, "mps.clock_rate", fmt::format("{:.0f}", rate.ticks_per_second));
    writer_.set_property(process_, "mps.clock_rate_source", rate.method);
  }

  void convert(Converter& converter) {
    const auto log = open_log(&warnings_, options_.wait ? follow(converter) : Wait());
    const Definition* const sync = &identity_.table->find("EventClockSync");
    const auto take = [&](const Record& record) {
      converter.take(record);
      ends_with_sync_ = record.definition == sync;
    };
    Sorter sorter(*identity_.table, survey_);
    for (std::string_view records; !(records = log->next()).empty();) {
      grown_ = true;
      if (sorter.add(records)) sorter.release(take);
    }
    sorter.release(take);
    converter.derivation().finish(warnings_);
    warn_of_ending(*log, converter);
  }

  Wait follow(Converter& converter) {
    return [this, &converter, last_growth = std::chrono::steady_clock::now()]() mutable {
      const auto now = std::chrono::steady_clock::now();
      if (std::exchange(grown_, false)) last_growth = now;
      return flush_and_wait() &&
             (!converter.derivation().destroyed_its_arenas() || now - last_growth < quiet_ending);
    };
  }

  bool flush_and_wait() {
    writer_.flush();
    return options_.wait();
  }

  void warn_of_ending(const Log& log, Converter& converter) {
    warnings_.finish(log.source());
    warnings_.skipped(converter.unknown_records(),
                      fmt::format("{}: codes that event version {} lacks are kept as mps.Unknown",
                                  file_.name, identity_.table->version()));
    if (log.broke_off()) return;
    if (!ends_with_sync_) {
      warnings_.missing(fmt::format(
          "{}: offset {}: the log is cut short, or filtered: its last batch has no clock sync",
          file_.name, log.source().offset()));
    } else if (converter.derivation().has_live_arenas()) {
      warnings_.remark(fmt::format(
          "{}: the log ends before its arena is destroyed, so the last events may be missing",
          file_.name));
    }
  }

  Form form_;
  const File& file_;
  const Options& options_;
  trace::Writer& writer_;
  trace::Writer::Process process_;
  Warnings warnings_;
  Identity identity_;
  Survey survey_;
  bool ends_with_sync_ = false;
  bool grown_ = false;
};

template <Form form>
bool recognise_log(const File& /*file*/, std::string_view head) {
  return identify(form, head).convincing;
}

template <Form form>
void read_log(const File& file, const Options& options, trace::Writer& writer) {
  LogImport(form, file, options, writer).run();
}

}  // namespace

extern const Format binary_format{.name = "mps",
                                  .description = "MPS telemetry, as the MPS writes it",
                                  .recognise = recognise_log<Form::binary>,
                                  .read = read_log<Form::binary>,
                                  .can_follow = true};

extern const Format text_format{.name = "mps-text",
                                .description = "MPS telemetry, as mpseventcnv writes it",
                                .recognise = recognise_log<Form::text>,
                                .read = read_log<Form::text>,
                                .can_follow = true};

}  // namespace telltale::import::mps

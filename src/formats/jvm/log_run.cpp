#include "formats/jvm/log_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "formats/common/input/words.hpp"
#include "formats/jvm/safepoint.hpp"
#include "guest/logs/scanner.hpp"

namespace telltale::import::jvm {
namespace {

using namespace logs::jvm;

bool is_from_start(const LogLine& first) {
  return first.uptime && !first.id && *first.uptime < 10 * one_second;
}

/// Times stay the JVM's uptime where they can. A trace with a date must count from its own start.
trace::Time origin_of(const LogLine& first) {
  const bool keeps_uptime = first.uptime && (!first.wall || is_from_start(first));
  return first.time().value_or(0) - (keeps_uptime ? *first.uptime : 0);
}

}  // namespace

LogRun::LogRun(trace::Writer& writer, const std::string& name, const LogLine& first)
    : timed_(first.time().has_value()),
      origin_(origin_of(first)),
      slack_(first.nanos ? 0 : one_millisecond),
      gc_(writer, "java",
          {.command = name,
           .pid = first.pid,
           .wall_start = first.wall ? *first.wall - (*first.time() - origin_) : 0}),
      other_{writer},
      line_type_(writer.define({.name = "jvm.log",
                                .fields = {{"level", trace::FieldType::string},
                                           {"tags", trace::FieldType::string},
                                           {"id", trace::FieldType::i64},
                                           {"text", trace::FieldType::string}},
                                .description = "A line that became no other event"})),
      safepoint_type_(writer.define(safepoint_type())),
      log_stream_(writer.add_stream(gc_.process, "log")),
      began_(first.time().value_or(0) - origin_) {
  gc_.counts_allocation = timed_;
}

bool LogRun::is_ended_by(const LogLine& line) const {
  if (highest_id_ >= 0 && line.names_collector()) return true;
  return line.id == 0 && highest_id_ > 0 && timed_ && *line.time() - origin_ < now_ - one_second;
}

bool LogRun::take(const LogLine& line) {
  advance(line);
  std::string_view message = line.message;
  std::string_view generation;
  if (line.id && message.size() > 3 && message.substr(1, 2) == ": ") {
    generation = message[0] == 'O' ? "old" : "young";
    message.remove_prefix(3);
  }
  const Summary summary = line.id ? summarise(message) : Summary{};
  if (line.id ? take_numbered(line, generation, summary)
              : take_safepoint(message) || take_stall(message)) {
    return true;
  }
  take_setting(message);
  other_.on(log_stream_)
      .instant(line_type_, now_,
               {line.level, line.tags, line.id.value_or(-1), clipped(line.message)});
  // A pause's first line has no figures.
  if (line.id) return !message.starts_with("Pause ") || message.find("->") == message.npos;
  return !message.starts_with("Safepoint \"") && !message.starts_with("Allocation Stall (") &&
         !message.ends_with("dropped due to async logging");
}

void LogRun::advance(const LogLine& line) {
  if (timed_) {
    now_ = std::clamp(*line.time() - origin_, -logs::Scanner::largest, logs::Scanner::largest);
  } else if (line.id > highest_id_) {
    now_ = std::min(now_ + one_second, logs::Scanner::largest);
  }
  if (line.id) note_id(*line.id);
}

void LogRun::note_id(std::int64_t id) {
  if (first_id_ < 0) {
    first_id_ = id;
    if (id == 0 && timed_) gc_.begin_empty(began_);
  } else if (id > highest_id_ + 1) {
    absent_[id] = {id - highest_id_ - 1, {latest_id_at_, now_}};
  } else if (id < highest_id_) {
    // A young pause that turns into a full one is logged after it.
    first_id_ = std::min(first_id_, id);
    const auto after = absent_.upper_bound(id);
    if (after != absent_.end() && id >= after->first - after->second.count &&
        --after->second.count == 0) {
      absent_.erase(after);
    }
  }
  highest_id_ = std::max(highest_id_, id);
  latest_id_at_ = now_;
}

Period LogRun::place(trace::Time duration) {
  if (!timed_) now_ = std::min(now_ + duration, logs::Scanner::largest);
  trace::Time start = now_ - duration;
  if (start < placed_until_ && start + slack_ >= placed_until_) start = placed_until_;
  began_ = std::min(began_, start);
  placed_until_ = std::max(placed_until_, start + duration);
  return {start, start + duration};
}

trace::Writer::Stream LogRun::stream_named(std::string_view name) {
  const auto known = streams_.find(name);
  if (known != streams_.end()) return known->second;
  return streams_[std::string(name)] = other_.writer.add_stream(gc_.process, clipped(name));
}

bool LogRun::take_numbered(const LogLine& line, std::string_view generation,
                           const Summary& summary) {
  const std::string_view title = summary.title;
  if (is_z_collection(title)) return take_z_collection(*line.id, summary);
  if (title.starts_with("Pause Init Mark") || title.starts_with("Concurrent reset") ||
      title.starts_with("Concurrent cleanup") || title.starts_with("Concurrent marking")) {
    is_shenandoah_ = true;
    gc_.counts_allocation = false;
  }
  if (summary.duration && title.starts_with("Pause ")) {
    take_pause(*line.id, summary);
  } else if (summary.duration && title.starts_with("Concurrent ")) {
    take_concurrent(*line.id, generation, summary);
  } else {
    if (generation.empty()) take_detail(line, summary);
    return false;
  }
  return true;
}

void LogRun::take_pause(std::int64_t id, const Summary& summary) {
  const std::optional<std::int32_t> generation = generation_of(summary.title);
  Period period = place(*summary.duration);
  // Serial before JDK 13 logs a young pause around the full one that it turned into.
  const bool holds_last = generation && last_collection_.id == id + 1 &&
                          period.length() >= last_collection_.period.length();
  if (holds_last) {
    period = {last_collection_.period.to,
              last_collection_.period.to + period.length() - last_collection_.period.length()};
  }
  period = gc_.pause(period.from, period.length(), summary.title, !timed_);
  has_pauses_ = true;
  const Inside inside = inside_.id == id ? std::exchange(inside_, {}) : Inside{};
  trace::Time in_phases = 0;
  for (const GcOutput::Phase& phase : inside.phases) {
    in_phases = std::min(in_phases + phase.duration, max_time);
  }
  // Without levels, the debugging lines of nested phases cannot be told from the others.
  if (in_phases <= period.length() + one_millisecond / 2) gc_.phases(period, inside.phases);
  if (const auto& sizes = summary.sizes) {
    if (!holds_last) gc_.heap(period.from, sizes->before, sizes->capacity);
    gc_.heap(period.to, sizes->after, sizes->capacity);
  }
  if (!generation) {
    if (is_shenandoah_) extend_cycle(id, period);
    return;
  }
  end_cycle();
  const Yield yield = inside.generations.yield(*generation, summary.sizes);
  gc_.output.span(period.from, period.to,
                  domains::gc::Collection{gc_.output.symbol(summary.title.substr(6)), *generation,
                                          yield.condemned, yield.surviving, yield.promoted});
  last_collection_ = {id, period};
}

void LogRun::take_concurrent(std::int64_t id, std::string_view generation, const Summary& summary) {
  const Period period = place(*summary.duration);
  other_.on(stream_named(generation.empty() ? "concurrent" : generation))
      .span(period.from, period.to, domains::gc::Phase{other_.symbol(name_in(summary.title))});
  if (is_shenandoah_) extend_cycle(id, period);
  if (const auto& sizes = summary.sizes) {
    gc_.heap(period.from, sizes->before, sizes->capacity);
    gc_.heap(period.to, sizes->after, sizes->capacity);
  }
}

void LogRun::take_detail(const LogLine& line, const Summary& summary) {
  constexpr std::size_t max_phases = 64;
  if ((!line.level.empty() && line.level != "info") || line.message.starts_with("   ")) return;
  if (inside_.id != *line.id) inside_ = {.id = *line.id};
  if (summary.duration) {
    std::string_view name = summary.title;
    if (name.ends_with(':')) name.remove_suffix(1);
    if (name == "Other" || inside_.phases.size() == max_phases) return;
    return inside_.phases.push_back({gc_.output.symbol(name), *summary.duration});
  }
  inside_.generations.take(line.message, settings_.region_size);
}

bool LogRun::take_z_collection(std::int64_t id, const Summary& summary) {
  is_z_ = true;
  gc_.counts_allocation = false;
  const auto begun = z_collections_.end(id);
  if (!summary.sizes) {
    if (!summary.title.ends_with("Aborted")) {
      z_collections_.begin(id, now_, std::string(summary.title));
    }
    return false;
  }
  lacks_starts_ = lacks_starts_ || (!begun && !summary.duration && id != first_id_);
  const Period period{begun ? begun->start : now_ - summary.duration.value_or(0),
                      std::max(now_, placed_until_)};
  emit_z_collection(summary.title, period, false);
  gc_.heap(period.from, summary.sizes->before);
  gc_.heap(period.to, summary.sizes->after);
  return true;
}

void LogRun::emit_z_collection(std::string_view title, Period period, bool open) {
  const bool minor = title.starts_with("Minor");
  other_.on(stream_named(minor ? "minor" : "major"))
      .span(period.from, period.to,
            domains::gc::Collection{other_.symbol(title), minor ? 0 : TELLTALE_GC_FULL}, open);
}

void LogRun::extend_cycle(std::int64_t id, Period period) {
  if (cycle_ && cycle_->id != id) end_cycle();
  if (!cycle_) cycle_ = {id, period, other_.symbol(std::exchange(trigger_, {}))};
  cycle_->period.to = std::max(cycle_->period.to, period.to);
}

void LogRun::end_cycle() {
  if (const auto cycle = std::exchange(cycle_, std::nullopt)) {
    other_.on(stream_named("concurrent"))
        .span(cycle->period.from, cycle->period.to,
              domains::gc::Collection{cycle->cause, TELLTALE_GC_FULL});
  }
}

bool LogRun::take_safepoint(std::string_view message) {
  logs::Scanner in(message);
  Safepoint old_form{operation_};
  const bool is_old = in.take("Total time for which application threads were stopped: ") &&
                      in.figure(old_form.total, one_second) && in.seek("took: ") &&
                      in.figure(old_form.reaching, one_second);
  const std::optional<Safepoint> safepoint = is_old ? old_form : parse_safepoint(message);
  if (!safepoint) return false;
  other_.on(stream_named("safepoints"))
      .span(safepoint_type_, now_ - safepoint->total, now_,
            {other_.symbol(safepoint->operation), safepoint->reaching});
  operation_.clear();
  return true;
}

bool LogRun::take_stall(std::string_view message) {
  logs::Scanner in(message);
  std::string_view cause;
  if (!in.until(" (", cause) || (cause != "Allocation Stall" && cause != "Relocation Stall")) {
    return false;
  }
  const Summary summary = summarise(in.rest());
  if (!summary.duration || !summary.title.ends_with(')')) return false;
  other_.on(stream_named(summary.title.substr(0, summary.title.size() - 1)))
      .span(now_ - *summary.duration, now_,
            domains::gc::Pause{TELLTALE_GC_THREAD, other_.symbol(cause), !timed_});
  return true;
}

void LogRun::take_setting(std::string_view message) {
  logs::Scanner in(message);
  if (in.take("Entering safepoint region: ")) operation_ = in.rest();
  if (const auto trigger = parse_trigger(message)) trigger_ = *trigger;
  if (message.starts_with("Using The Z")) is_z_ = true;
  settings_.take(message);
  gc_.limit = settings_.limit;
}

void LogRun::finish() {
  end_cycle();
  for (const auto& begun : z_collections_.end_all()) {
    emit_z_collection(begun.detail, {begun.start, now_}, true);
  }
  if (first_id_ > 0) gc_.begin_late(began_, fmt::format("the log begins at GC({})", first_id_));
  for (const auto& [id, absent] : absent_) {
    gc_.hole(absent.period, "the log's GC ids skip some collections", absent.count);
  }
  const auto declare = [&](trace::Lack sort, const char* subject, const char* reason,
                           const char* advice) {
    gc_.warnings.declare({sort, subject, reason, advice});
  };
  constexpr const char* log_all = "Log with -Xlog:gc*";
  if (is_z_ && !has_pauses_) {
    declare(trace::Lack::unseen, "gc.pause", "ZGC's pauses are not in this log", log_all);
  }
  if (lacks_starts_) {
    declare(trace::Lack::lower_bound, "gc.collection",
            "The log does not say when collections began", log_all);
  }
  if (!timed_) {
    declare(trace::Lack::estimated, "",
            "The log has no times, so collections are put a second apart: the pauses' lengths are "
            "right, but their places, shares and rates mean nothing",
            "Log with the decorator uptime");
  }
}

}  // namespace telltale::import::jvm

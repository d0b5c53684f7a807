#include "formats/jvm/log_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "formats/common/input/scanner.hpp"
#include "formats/common/input/words.hpp"
#include "formats/jvm/safepoint.hpp"

namespace telltale::import::jvm {
namespace {

using Summary = LogRun::Summary;

bool take_size(Scanner& in, std::int64_t& bytes) {
  if (!in.integer(bytes) || bytes >> 31 != 0) return false;
  const int shift = in.take("K") ? 10 : in.take("M") ? 20 : in.take("G") ? 30 : 0;
  bytes <<= shift;
  return true;
}

/// `9M->1M(34M)`, `9856K(11072K)->1215K(11072K)`, `18M(14%)->22M(17%)`, or regions: `7->0(37)`.
std::optional<Summary::Sizes> parse_sizes(std::string_view text) {
  Scanner in(text);
  Summary::Sizes sizes;
  if (!take_size(in, sizes.before) || (in.take("(") && !in.seek(")")) || !in.take("->") ||
      !take_size(in, sizes.after)) {
    return std::nullopt;
  }
  if (!in.take("(") || !take_size(in, sizes.capacity) || !in.take(")")) sizes.capacity = 0;
  return sizes;
}

Summary summarise(std::string_view message) {
  Summary summary{trimmed(message)};
  const auto last_word = [&] { return summary.title.substr(summary.title.rfind(' ') + 1); };
  const auto drop = [&](std::string_view word) {
    summary.title = trimmed(summary.title.substr(0, summary.title.size() - word.size()));
  };
  std::string_view word = last_word();
  const bool in_millis = word.ends_with("ms");
  Scanner in(word);
  if (trace::Time duration = 0; in.figure(duration, in_millis ? one_millisecond : one_second) &&
                                in.rest() == (in_millis ? "ms" : "s")) {
    summary.duration = duration;
    drop(word);
    word = last_word();
  }
  if ((summary.sizes = parse_sizes(word))) drop(word);
  return summary;
}

/// Up to the first bracket, where figures and causes begin.
std::string_view name_in(std::string_view title) {
  return trimmed(title.substr(0, title.find_first_of("(,")));
}

/// Nothing for a pause that is only a step of a concurrent cycle.
std::optional<std::int32_t> generation_of(std::string_view title) {
  if (title.starts_with("Pause Young (Mixed)") || title.starts_with("Pause Mixed")) return 1;
  if (title.starts_with("Pause Young") || title.starts_with("Pause Initial Mark (")) return 0;
  if (title.starts_with("Pause Full") || title.starts_with("Pause Degenerated")) {
    return TELLTALE_GC_FULL;
  }
  return std::nullopt;
}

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
      gc_(writer, {.command = name,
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
    now_ = std::clamp(*line.time() - origin_, -Scanner::largest, Scanner::largest);
  } else if (line.id > highest_id_) {
    now_ = std::min(now_ + one_second, Scanner::largest);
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
  if (!timed_) now_ = std::min(now_ + duration, Scanner::largest);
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
  if (title.starts_with("Garbage Collection") || title.starts_with("Minor Collection") ||
      title.starts_with("Major Collection")) {
    return take_z_collection(*line.id, summary);
  }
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
  domains::gc::Collection collection{.cause = gc_.output.symbol(summary.title.substr(6)),
                                     .generation = *generation};
  if (generation == TELLTALE_GC_FULL && summary.sizes) {
    collection.condemned = summary.sizes->before;
    collection.surviving = std::min(summary.sizes->after, summary.sizes->before);
  } else if (generation == 0 && inside.young && inside.old) {
    collection.condemned = inside.young->before;
    collection.promoted =
        std::clamp<std::int64_t>(inside.old->after - inside.old->before, 0, inside.young->before);
    collection.surviving =
        std::min(inside.young->after + collection.promoted, collection.condemned);
  }
  gc_.output.span(period.from, period.to, collection);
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
  Scanner in(line.message);
  std::string_view space;
  if (!in.until(": ", space)) return;
  const bool is_young = space == "DefNew" || space == "PSYoungGen" || space == "Eden regions" ||
                        space == "Survivor regions";
  if (!is_young && space != "Tenured" && !space.ends_with("OldGen") && space != "Old regions") {
    return;
  }
  const std::int64_t unit = space.ends_with("regions") ? region_size_ : 1;
  const auto sizes = parse_sizes(in.rest());
  if (!sizes || unit == 0 || std::max(sizes->before, sizes->after) > Scanner::largest / 4 / unit) {
    return;
  }
  std::optional<Summary::Sizes>& sum = is_young ? inside_.young : inside_.old;
  const Summary::Sizes eden = space == "Survivor regions" && sum ? *sum : Summary::Sizes{};
  sum = {std::min(eden.before + sizes->before * unit, Scanner::largest),
         std::min(eden.after + sizes->after * unit, Scanner::largest)};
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
  Scanner in(message);
  std::string_view operation = operation_;
  trace::Time reaching = 0;
  trace::Time total = 0;
  const bool read = in.take("Safepoint \"")
                        ? in.until("\"", operation) && in.seek("Reaching safepoint: ") &&
                              in.integer(reaching) && in.seek("Total: ") && in.integer(total) &&
                              in.take(" ns")
                        : in.take("Total time for which application threads were stopped: ") &&
                              in.figure(total, one_second) && in.seek("took: ") &&
                              in.figure(reaching, one_second);
  if (!read) return false;
  other_.on(stream_named("safepoints"))
      .span(safepoint_type_, now_ - total, now_, {other_.symbol(operation), reaching});
  operation_.clear();
  return true;
}

bool LogRun::take_stall(std::string_view message) {
  Scanner in(message);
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
  Scanner in(message);
  std::int64_t size = 0;
  if (in.take("Entering safepoint region: ")) {
    operation_ = in.rest();
  } else if (in.take("Trigger") && in.seek(": ")) {
    // Its figures would make every cause a different one.
    trigger_ = name_in(in.rest().substr(0, in.rest().find_first_of("0123456789")));
  } else if (in.take("Heap Max Capacity: ") || in.take("Max Capacity: ")) {
    if (take_size(in, size)) gc_.limit = size;
  } else if (in.take("Heap Region Size: ") || in.take("Heap region size: ")) {
    if (take_size(in, size)) region_size_ = size;
  } else if (in.take("Using The Z")) {
    is_z_ = true;
  }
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

// What V8 prints under --trace-gc or --trace-gc-nvp. Each isolate has its own heap and its own
// origin of time, and its pauses hold no other, so each becomes a process.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "formats/common/gc_output.hpp"
#include "formats/common/import.hpp"
#include "formats/common/input/console.hpp"
#include "formats/common/input/lines.hpp"
#include "formats/common/input/words.hpp"
#include "guest/logs/scanner.hpp"

namespace telltale::import::v8 {
namespace {

/// `[PID:ISOLATE] TIME ms: MESSAGE`
struct Line {
  std::int64_t pid = 0;
  std::string_view isolate;
  trace::Time time = 0;  ///< When the pause ended.
  std::string_view message;
};

struct Collection {
  std::string_view name;
  std::string_view reason;
  trace::Time pause = 0;
  std::int64_t before = -1;
  std::int64_t after = -1;
  std::int64_t held_before = 0;
  std::int64_t held_after = 0;
  std::int64_t promoted = 0;
  std::int64_t kept_young = -1;  ///< Only the name=value form has it.
  std::int64_t steps = 0;        ///< Of incremental marking, before the pause.
  trace::Time in_steps = 0;
  std::vector<std::pair<std::string_view, trace::Time>> phases;
};

std::optional<Line> find_line(std::string_view text) {
  for (auto at = text.find('['); at != text.npos; at = text.find('[', at + 1)) {
    logs::Scanner in(text.substr(at + 1));
    Line line;
    if (!in.integer(line.pid) || !in.take(":")) continue;
    const std::size_t size = in.rest().substr(0, 40).find(']');
    if (size == text.npos) continue;
    line.isolate = in.rest().substr(0, size);
    if (!in.seek("]") || !in.spaces() || !in.figure(line.time, one_millisecond) ||
        !in.take(" ms: ")) {
      continue;
    }
    line.message = trimmed(in.rest());
    return line;
  }
  return std::nullopt;
}

/// Other flags print lines with the same prefix.
bool tells_of_collection(std::string_view message) {
  return std::ranges::any_of(std::array{"Scavenge ", "Mark-", "Minor Mark-", "pause=", "GC: {"},
                             [&](const char* start) { return message.starts_with(start); });
}

/// `Scavenge 5.3 (5.4) -> 4.8 (6.4) MB, 2.26 / 0.00 ms  (average mu = ...) allocation failure;`
bool parse_prose(std::string_view message, Collection& out) {
  const std::size_t figures = std::min(message.find_first_of("0123456789"), message.size());
  out.name = trimmed(message.substr(0, figures));
  logs::Scanner in(message.substr(figures));
  const auto sizes = [&](std::int64_t& objects, std::int64_t& held) {
    return in.figure(objects, one_mebibyte) && in.take(" (") && in.figure(held, one_mebibyte) &&
           in.take(")");
  };
  if (!sizes(out.before, out.held_before) || !in.take(" -> ") ||
      !sizes(out.after, out.held_after) || !in.take(" MB, ") ||
      (in.take("pooled: ") && !in.seek("MB, ")) || !in.figure(out.pause, one_millisecond) ||
      !in.take(" / ") || !in.seek(" ms")) {
    return false;
  }
  if (in.spaces() && in.take("(+ ") &&
      !(in.figure(out.in_steps, one_millisecond) && in.take(" ms in ") && in.integer(out.steps) &&
        in.seek(")"))) {
    return false;
  }
  if (in.spaces() && in.take("(average mu")) in.seek(")");
  out.reason = trimmed(in.rest().substr(0, in.rest().find(';')));
  return true;
}

bool parse_pairs(std::string_view message, Collection& out) {
  static constexpr std::array<std::string_view, 8> phases{
      "prologue", "scavenge", "mark", "clear", "evacuate", "sweep", "finish", "epilogue"};
  Words words(message);
  for (std::string_view word = words.word(); !word.empty(); word = words.word()) {
    const std::string_view key = word.substr(0, word.find('='));
    if (key.size() == word.size() || key.find('.') != key.npos) continue;
    logs::Scanner value(word.substr(key.size() + 1));
    if (key == "gc") {
      out.name = value.rest() == "s"                            ? "Scavenge"
                 : value.rest() == "mc" || value.rest() == "ms" ? "Mark-Compact"
                                                                : "Minor Mark-Sweep";
    } else if (key == "pause") {
      if (!value.figure(out.pause, one_millisecond)) return false;
    } else if (key == "total_size_before" || key == "start_object_size") {
      value.integer(out.before);
    } else if (key == "total_size_after" || key == "end_object_size") {
      value.integer(out.after);
    } else if (key == "start_memory_size") {
      value.integer(out.held_before);
    } else if (key == "end_memory_size") {
      value.integer(out.held_after);
    } else if (key == "promoted") {
      value.integer(out.promoted);
    } else if (key == "new_space_survived" || key == "semi_space_copied") {
      value.integer(out.kept_young);
    } else if (key == "incremental") {
      value.figure(out.in_steps, one_millisecond);
    } else if (key == "incremental_steps_count") {
      value.integer(out.steps);
    } else if (std::ranges::find(phases, key) != phases.end()) {
      value.figure(out.phases.emplace_back(key, 0).second, one_millisecond);
    }
  }
  std::ranges::sort(out.phases, {},
                    [](const auto& phase) { return std::ranges::find(phases, phase.first); });
  return !out.name.empty() && out.before >= 0 && out.after >= 0 && out.kept_young >= 0;
}

class Isolate {
 public:
  /// `late` if its earlier collections are known not to be in the file.
  Isolate(trace::Writer& writer, const Line& first, bool late)
      : gc_(writer, "node",
            {.command = fmt::format("V8 isolate {}", first.isolate), .pid = first.pid}),
        marking_(writer.define(
            {.name = "v8.incremental_marking",
             .fields = {{"steps"}, {"total", trace::FieldType::i64, "ns"}},
             .description = "The steps that held the program before this collection"})),
        late_(late) {}

  [[nodiscard]] trace::Time last_time() const { return last_time_; }
  [[nodiscard]] Warnings& warnings() { return gc_.warnings; }

  void add(trace::Time time, const Collection& given) {
    if (last_time_ < 0) begin(time - given.pause, given);
    last_time_ = time;
    const Period pause = gc_.pause(time - given.pause, given.pause, given.name);
    gc_.output.span(pause.from, pause.to, collection_of(given));
    std::vector<GcOutput::Phase> phases;
    phases.reserve(given.phases.size());
    for (const auto& [name, length] : given.phases) {
      phases.push_back({gc_.output.symbol(name), length});
    }
    gc_.phases(pause, phases);
    gc_.heap(pause.from, given.before, given.held_before);
    gc_.heap(pause.to, given.after, given.held_after);
    if (given.steps == 0) return;
    gc_.output.instant(marking_, pause.from, {given.steps, given.in_steps});
    in_steps_ = std::min(in_steps_ + given.in_steps, max_time);
  }

  void finish() {
    if (in_steps_ == 0) return;
    gc_.warnings.declare(
        {.sort = trace::Lack::lower_bound,
         .subject = "gc.pause",
         .reason = fmt::format("Steps of incremental marking held the program for a further {:.1f} "
                               "ms, and the log does not say when",
                               static_cast<double>(in_steps_) / one_millisecond)});
  }

 private:
  /// Collections have no numbers. But an isolate first collects with a few megabytes, so a large
  /// heap long after the start shows that the log has lost its beginning.
  void begin(trace::Time time, const Collection& first) {
    if (late_ || (time > 10 * one_second && first.before > 32 * one_mebibyte)) {
      gc_.begin_late(time, "the log begins after the isolate's first collections");
    } else {
      gc_.begin_empty(std::min<trace::Time>(time, 0));
    }
  }

  [[nodiscard]] domains::gc::Collection collection_of(const Collection& given) const {
    const bool full = given.name.starts_with("Mark-");
    domains::gc::Collection made{
        .cause = gc_.output.symbol(given.reason.empty()
                                       ? std::string(given.name)
                                       : fmt::format("{} ({})", given.name, given.reason)),
        .generation = full ? TELLTALE_GC_FULL : 0};
    if (full) {
      made.condemned = given.before;
      made.surviving = std::min(given.after, given.before);
    } else if (given.kept_young >= 0) {
      made.promoted = given.promoted;
      made.surviving = given.promoted + given.kept_young;
      made.condemned = made.surviving + std::max<std::int64_t>(given.before - given.after, 0);
    }
    return made;
  }

  GcOutput gc_;
  trace::Writer::Type marking_;
  bool late_;
  trace::Time last_time_ = -1;
  trace::Time in_steps_ = 0;
};

class LogImport {
 public:
  LogImport(const File& file, trace::Writer& writer) : lines_(file), writer_(writer) {}

  void read() {
    while (lines_.next()) take(console_.plain(lines_.text()));
    if (isolates_.empty()) {
      throw trace::Error(lines_.source().name() +
                         ": it has no line of V8's --trace-gc in a form that can be read");
    }
    for (auto& [key, isolate] : isolates_) {
      isolate->finish();
      // A line that cannot be read may have been any isolate's.
      if (isolate != isolates_.begin()->second && unread_.count != 0) {
        isolate->warnings().declare({.reason = unread_.first});
      }
    }
    Warnings& warnings = isolates_.begin()->second->warnings();
    warnings.skipped(unread_);
    warnings.other_lines(other_);
    warnings.finish(lines_.source());
  }

 private:
  void take(std::string_view text) {
    if (text.empty()) return;
    const std::optional<Line> line = find_line(text);
    const bool is_collection = line && tells_of_collection(line->message);
    if (!is_collection && text.find("(average mu = ") == text.npos) {
      repeating_ = text.ends_with("<--- Last few GCs --->");
      return other_.add([&] { return lines_.where(); });
    }
    Collection collection;
    if (!is_collection || !(line->message.starts_with("pause=") ? parse_pairs : parse_prose)(
                              line->message, collection)) {
      return unread_.add([&] { return lines_.where() + ": a collection's line cannot be read"; });
    }
    std::unique_ptr<Isolate>& isolate = isolates_[{line->pid, std::string(line->isolate)}];
    if (isolate && repeating_ && line->time <= isolate->last_time()) return;
    // A new worker may get the address of one that has ended.
    if (isolate && line->time < isolate->last_time()) std::exchange(isolate, nullptr)->finish();
    if (!isolate) isolate = std::make_unique<Isolate>(writer_, *line, repeating_);
    isolate->add(line->time, collection);
  }

  Lines lines_;
  trace::Writer& writer_;
  std::map<std::pair<std::int64_t, std::string>, std::unique_ptr<Isolate>> isolates_;
  bool repeating_ = false;  ///< V8 prints its last collections again when it runs out of memory.
  ConsoleText console_;
  Tally unread_;
  Tally other_;
};

bool is_log(const File& /*file*/, std::string_view head) {
  ConsoleText console;
  while (!head.empty()) {
    const std::optional<Line> line = find_line(console.plain(take_line(head)));
    if (line && tells_of_collection(line->message)) return true;
  }
  return false;
}

}  // namespace

extern const Format log_format{"v8-log", "The output of node --trace-gc or --trace-gc-nvp", is_log,
                               [](const File& file, const Options&, trace::Writer& writer) {
                                 LogImport(file, writer).read();
                               }};

}  // namespace telltale::import::v8

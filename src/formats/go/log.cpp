// What Go prints under GODEBUG=gctrace=1. Children inherit that, and a line does not name its
// process, so lines are dealt out to processes by their numbers and times.
#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <optional>

#include "formats/common/gc_output.hpp"
#include "formats/common/import.hpp"
#include "formats/common/input/console.hpp"
#include "formats/common/input/lines.hpp"
#include "formats/common/input/scanner.hpp"

namespace telltale::import::go {
namespace {

/// `gc 1 @0.002s 31%: 0.012+3.8+0.007 ms clock, 0.025+4.1/0.12/0+0.014 ms cpu, 3->4->3 MB, 4 MB
/// goal, ... 2 P (forced)`
struct Cycle {
  std::int64_t number = 0;
  trace::Time start = 0;
  trace::Time first_pause = 0;
  trace::Time marking = 0;
  trace::Time second_pause = 0;
  trace::Time assist_cpu = 0;
  trace::Time background_cpu = 0;
  trace::Time idle_cpu = 0;
  std::int64_t heap_at_start = 0;
  std::int64_t heap_at_end = 0;
  std::int64_t live = 0;
  std::int64_t goal = 0;
  bool forced = false;
};

/// Leaves `in` after the start's time. The line may begin inside one of the program's.
bool find_cycle(Scanner& in, Cycle& cycle) {
  while (in.seek("gc ")) {
    if (in.integer(cycle.number) && in.take(" @") && in.figure(cycle.start, one_second) &&
        in.take("s ")) {
      return true;
    }
  }
  return false;
}

bool parse_cycle(Scanner in, Cycle& cycle) {
  const auto time = [&](trace::Time& value, std::string_view after) {
    return in.figure(value, one_millisecond) && value < Scanner::largest / 4 && in.take(after);
  };
  const auto size = [&](std::int64_t& value, std::string_view after) {
    return in.figure(value, one_mebibyte) && in.take(after);
  };
  const bool read = in.seek(": ") && time(cycle.first_pause, "+") && time(cycle.marking, "+") &&
                    time(cycle.second_pause, " ms clock, ") && in.seek("+") &&
                    time(cycle.assist_cpu, "/") && time(cycle.background_cpu, "/") &&
                    time(cycle.idle_cpu, "+") && in.seek(" ms cpu, ") &&
                    size(cycle.heap_at_start, "->") && size(cycle.heap_at_end, "->") &&
                    size(cycle.live, " MB, ") && size(cycle.goal, " MB goal") && in.seek(" P");
  cycle.forced = in.take(" (forced)");
  return read;
}

trace::EventType cycle_type() {
  using enum trace::FieldType;
  return {.name = "go.cycle",
          .fields = {{"number"},
                     {"assist_cpu", i64, "ns"},
                     {"background_cpu", i64, "ns"},
                     {"idle_cpu", i64, "ns"},
                     {"goal", u64, "bytes"}},
          .description = "The rest of a gctrace line"};
}

class Program {
 public:
  Program(trace::Writer& writer, const std::string& name)
      : gc_(writer, {.command = name}), type_(writer.define(cycle_type())) {}

  [[nodiscard]] trace::Time last_start() const { return last_.from; }
  [[nodiscard]] Warnings& warnings() { return gc_.warnings; }

  void add(const Cycle& cycle) {
    if (number_ == 0 && cycle.number == 1) {
      gc_.begin_empty(0);
    } else if (number_ == 0) {
      gc_.begin_late(cycle.start, fmt::format("the log begins at gc {}", cycle.number));
    } else if (cycle.number > number_ + 1) {
      gc_.hole({last_.to, cycle.start}, "the log's numbers skip some collections",
               cycle.number - number_ - 1);
    }
    number_ = cycle.number;
    const Period first = gc_.pause(cycle.start, cycle.first_pause, "sweep termination");
    const Period second = gc_.pause(std::min(first.to + cycle.marking, max_time),
                                    cycle.second_pause, "mark termination");
    last_ = {cycle.start, second.to};
    const Output& out = gc_.output;
    out.span(first.to, second.from, domains::gc::Phase{out.symbol("concurrent mark")});
    out.span(first.from, second.to,
             domains::gc::Collection{
                 .cause = out.symbol(cycle.forced ? "forced" : "automatic"),
                 .generation = TELLTALE_GC_FULL,
                 .condemned = static_cast<std::uint64_t>(cycle.heap_at_end),
                 .surviving = static_cast<std::uint64_t>(std::min(cycle.live, cycle.heap_at_end))});
    out.instant(type_, first.from,
                {cycle.number, cycle.assist_cpu, cycle.background_cpu, cycle.idle_cpu, cycle.goal});
    gc_.heap(first.from, cycle.heap_at_start);
    gc_.heap(second.from, cycle.heap_at_end);
    gc_.heap(second.to, cycle.live);
    assisting_ = std::min(assisting_ + cycle.assist_cpu, max_time);
  }

  void finish() {
    if (assisting_ == 0) return;
    gc_.warnings.declare(
        {.sort = trace::Lack::lower_bound,
         .subject = "gc.pause",
         .reason = fmt::format("Goroutines also spent {:.1f} ms assisting the collector, and the "
                               "log does not say which or when",
                               static_cast<double>(assisting_) / one_millisecond),
         .advice = "An execution trace (runtime/trace) has each assist"});
  }

 private:
  GcOutput gc_;
  trace::Writer::Type type_;
  std::int64_t number_ = 0;
  Period last_;
  trace::Time assisting_ = 0;
};

class LogImport {
 public:
  LogImport(const File& file, trace::Writer& writer) : lines_(file), writer_(writer) {}

  void read() {
    while (lines_.next()) take(console_.plain(lines_.text()));
    const std::string& name = lines_.source().name();
    if (programs_.empty()) {
      throw trace::Error(name + ": it has no line of Go's gctrace, as Go 1.6 and later write it");
    }
    for (Program& program : programs_) {
      program.finish();
      if (!guessed_) continue;
      program.warnings().declare(
          {.sort = trace::Lack::estimated,
           .reason = "Several programs wrote to this log at once, so a collection may be given to "
                     "the wrong one",
           .advice = "Set GODEBUG for the built program, and not for `go run` or `go test`"});
    }
    Warnings& warnings = programs_.back().warnings();
    warnings.skipped(unread_);
    warnings.other_lines(other_);
    warnings.finish(lines_.source());
  }

 private:
  void take(std::string_view text) {
    Scanner in(text);
    Cycle cycle;
    const bool found = find_cycle(in, cycle) && cycle.number != 0;
    // Go writes a line in many pieces, so other output can part it anywhere.
    if (!found && text.find(" ms clock, ") == text.npos) {
      if (!text.empty()) other_.add([&] { return lines_.where(); });
    } else if (!found || !parse_cycle(in, cycle)) {
      unread_.add([&] { return lines_.where() + ": a collection's line cannot be read"; });
    } else {
      Program& program = owner_of(cycle);
      program.add(cycle);
      by_number_.emplace(cycle.number, &program);
      latest_ = &program;
    }
  }

  /// The latest of the programs with the nearest lower number, if its time allows.
  Program& owner_of(const Cycle& cycle) {
    constexpr int max_tried = 64;
    auto entry = by_number_.lower_bound(cycle.number);
    for (int tried = 0; entry != by_number_.begin() && tried < max_tried; ++tried) {
      Program& program = *(--entry)->second;
      if (program.last_start() > cycle.start) continue;
      guessed_ = guessed_ || &program != latest_;
      by_number_.erase(entry);
      return program;
    }
    return programs_.emplace_back(writer_, lines_.source().name());
  }

  Lines lines_;
  trace::Writer& writer_;
  std::deque<Program> programs_;
  std::multimap<std::int64_t, Program*> by_number_;  ///< Of each one's last collection.
  const Program* latest_ = nullptr;
  bool guessed_ = false;
  ConsoleText console_;
  Tally unread_;
  Tally other_;
};

bool is_log(const File& /*file*/, std::string_view head) {
  ConsoleText console;
  Scanner in(console.plain(head));
  for (Cycle cycle; find_cycle(in, cycle);) {
    if (in.rest().substr(0, 100).find(" ms clock, ") != head.npos) return true;
  }
  return false;
}

}  // namespace

extern const Format log_format{"go-gctrace", "What a Go program prints under GODEBUG=gctrace=1",
                               is_log, [](const File& file, const Options&, trace::Writer& writer) {
                                 LogImport(file, writer).read();
                               }};

}  // namespace telltale::import::go

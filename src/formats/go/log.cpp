// What Go prints under GODEBUG=gctrace=1. Children inherit that, and a line does not name its
// process, so lines are dealt out to processes by their numbers and times.
#include <algorithm>
#include <deque>
#include <map>
#include <optional>

#include "formats/common/import.hpp"
#include "formats/common/input/console.hpp"
#include "formats/common/input/lines.hpp"
#include "formats/go/cycles.hpp"

namespace telltale::import::go {
namespace {

class LogImport {
 public:
  LogImport(const File& file, trace::Writer& writer) : lines_(file), writer_(writer) {}

  void read() {
    while (lines_.next()) take(console_.plain(lines_.text()));
    const std::string& name = lines_.source().name();
    if (programs_.empty()) {
      throw trace::Error(name + ": it has no line of Go's gctrace, as Go 1.6 and later write it");
    }
    for (Cycles& program : programs_) {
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
    logs::Scanner in(text);
    Cycle cycle;
    const bool found = find_cycle(in, cycle) && cycle.number != 0;
    // Go writes a line in many pieces, so other output can part it anywhere.
    if (!found && text.find(" ms clock, ") == text.npos) {
      if (!text.empty()) other_.add([&] { return lines_.where(); });
    } else if (!found || !parse_cycle(in, cycle)) {
      unread_.add([&] { return lines_.where() + ": a collection's line cannot be read"; });
    } else {
      Cycles& program = owner_of(cycle);
      program.add(cycle);
      by_number_.emplace(cycle.number, &program);
      latest_ = &program;
    }
  }

  /// The latest of the programs with the nearest lower number, if its time allows.
  Cycles& owner_of(const Cycle& cycle) {
    constexpr int max_tried = 64;
    auto entry = by_number_.lower_bound(cycle.number);
    for (int tried = 0; entry != by_number_.begin() && tried < max_tried; ++tried) {
      Cycles& program = *(--entry)->second;
      if (program.last_start() > cycle.start) continue;
      guessed_ = guessed_ || &program != latest_;
      by_number_.erase(entry);
      return program;
    }
    return programs_.emplace_back(writer_,
                                  trace::ProcessOptions{.command = lines_.source().name()});
  }

  Lines lines_;
  trace::Writer& writer_;
  std::deque<Cycles> programs_;
  std::multimap<std::int64_t, Cycles*> by_number_;  ///< Of each one's last collection.
  const Cycles* latest_ = nullptr;
  bool guessed_ = false;
  ConsoleText console_;
  Tally unread_;
  Tally other_;
};

bool is_log(const File& /*file*/, std::string_view head) {
  ConsoleText console;
  logs::Scanner in(console.plain(head));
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

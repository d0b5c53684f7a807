#include "formats/go/cycles.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace telltale::import::go {
namespace {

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

}  // namespace

bool find_cycle(logs::Scanner& in, Cycle& cycle) {
  while (in.seek("gc ")) {
    if (in.integer(cycle.number) && in.take(" @") && in.figure(cycle.start, one_second) &&
        in.take("s ")) {
      return true;
    }
  }
  return false;
}

bool parse_cycle(logs::Scanner in, Cycle& cycle) {
  const auto time = [&](trace::Time& value, std::string_view after) {
    return in.figure(value, one_millisecond) && value < logs::Scanner::largest / 4 &&
           in.take(after);
  };
  const auto size = [&](std::int64_t& value, std::string_view after) {
    return in.figure(value, one_mebibyte) && in.take(after);
  };
  const bool read =
      in.seek(": ") && time(cycle.first_pause, "+") && time(cycle.marking, "+") &&
      time(cycle.second_pause, " ms clock, ") && in.seek("+") && time(cycle.assist_cpu, "/") &&
      time(cycle.background_cpu, "/") && time(cycle.idle_cpu, "+") && in.seek(" ms cpu, ") &&
      size(cycle.heap_at_start, "->") && size(cycle.heap_at_end, "->") && size(cycle.live, " MB, ");
  // With the collector off, the goal is about 2^63 bytes, and means that there is none.
  if (logs::Scanner goal = in; !goal.figure(cycle.goal, one_mebibyte)) cycle.goal = 0;
  const bool is_whole = in.seek(" MB goal") && in.seek(" P");
  cycle.forced = in.take(" (forced)");
  return read && is_whole;
}

Cycles::Cycles(trace::Writer& writer, const trace::ProcessOptions& options)
    : gc_(writer, "go", options),
      type_(writer.define(cycle_type())),
      began_(options.monotonic_start) {}

void Cycles::add(const Cycle& cycle) {
  if (number_ == 0 && cycle.number == 1) {
    gc_.begin_empty(began_);
  } else if (number_ == 0) {
    gc_.begin_late(cycle.start, fmt::format("the log begins at gc {}", cycle.number));
  } else if (cycle.number > number_ + 1) {
    gc_.hole({last_.to, cycle.start}, "the log's numbers skip some collections",
             cycle.number - number_ - 1);
  }
  number_ = cycle.number;
  const Period first = gc_.pause(cycle.start, cycle.first_pause, "sweep termination");
  const Period second = gc_.pause(std::min(first.to + cycle.marking, max_time), cycle.second_pause,
                                  "mark termination");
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

void Cycles::finish() {
  if (assisting_ == 0) return;
  gc_.warnings.declare(
      {.sort = trace::Lack::lower_bound,
       .subject = "gc.pause",
       .reason = fmt::format("Goroutines also spent {:.1f} ms assisting the collector, and the "
                             "log does not say which or when",
                             static_cast<double>(assisting_) / one_millisecond),
       .advice = "An execution trace (runtime/trace) has each assist"});
}

}  // namespace telltale::import::go

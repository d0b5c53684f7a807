#include "formats/mps/collections.hpp"

#include <algorithm>
#include <array>

namespace telltale::import::mps {
namespace {

namespace gc = domains::gc;

constexpr std::array<std::string_view, 7> trace_causes{
    "generation 0 full",    "memory short", "idle time", "requested (incremental)",
    "requested (blocking)", "heap walk",    "extension"};
enum Cause : std::uint8_t { incremental_request = 3, blocking_request, heap_walk, extension };

// No event gives a generation's number. But a chain's generations are one array, whose elements are
// at most this large; and the top generation, which follows every chain, is inside its arena.
constexpr std::uint64_t max_generation_size = 128;
constexpr std::uint64_t max_arena_size = 4096;
constexpr std::int32_t max_chain_length = 64;

}  // namespace

Collections::Collections(const Output& output, const Table& table)
    : output_(output), first_cause_(table.version() == "1.6.1" ? 1 : 0) {}

void Collections::create(const Record& record, trace::Time time) {
  const std::uint64_t cause = record["why"] - first_cause_;
  latest_arena_ = record["arena"];
  latest_trace_[latest_arena_] = record["trace"];
  Trace& trace = traces_[record["trace"]];
  if (trace.started) emit_collection(trace, trace.phase_start, true);
  trace = {.created = time,
           .arena = latest_arena_,
           .cause = cause < trace_causes.size() ? trace_causes[cause] : "unknown",
           .blocking = cause == blocking_request || cause == extension,
           .phase = "condemn",
           .phase_start = time};
  if (cause == heap_walk || is_paused(latest_arena_)) return;
  hold(Pause::request, latest_arena_, time,
       {trace.cause, !trace.blocking && cause != incremental_request});
}

void Collections::condemn_chain(const Record& record) {
  const auto bounded = [](std::uint64_t number) {
    return static_cast<std::int32_t>(std::min<std::uint64_t>(number, max_chain_length));
  };
  longest_chain_ = std::max(longest_chain_, bounded(record["genCount"]));
  // Version 1.6.1 names neither the trace nor the arena, and the index by another name.
  if (Trace* trace = trace_in(record["arena"] != 0 ? record["arena"] : latest_arena_)) {
    trace->generation = bounded(record["topCondemnedGenIndex"] + record["topCondemnedGenSerial"]);
  }
}

void Collections::start(const Record& record, trace::Time time) {
  Trace& trace = traces_.try_emplace(record["trace"], Trace{.created = time}).first->second;
  if (trace.started) {
    emit_collection(trace, trace.phase_start, true);
    trace = {.created = time, .arena = trace.arena};
  }
  trace.started = true;
  trace.condemned = record["condemned"];
  enter_phase(record, time, "");
}

void Collections::enter_phase(const Record& record, trace::Time time, std::string_view name) {
  const auto found = traces_.find(record["trace"]);
  if (found == traces_.end() || !found->second.started) return;
  emit_phase(found->second, time);
  found->second.phase = name;
}

void Collections::end_flip(const Record& record, trace::Time time) {
  enter_phase(record, time, "scan");
  const auto found = traces_.find(record["trace"]);
  if (found == traces_.end() || found->second.blocking) return;
  const auto pause = pauses_.end({found->second.arena, Pause::request});
  if (pause) emit_pause(*pause, time, false);
}

// The client has parked the arena or given it idle time, and nothing says since when.
void Collections::reclaim(const Record& record, trace::Time time) {
  const auto found = traces_.find(record["trace"]);
  if (found != traces_.end() && found->second.started && !is_paused(found->second.arena)) {
    missed_pauses_ = true;
    found->second.phase = {};
    hold(Pause::request, found->second.arena, time, {"finishing", true});
  }
  enter_phase(record, time, "reclaim");
}

void Collections::end_generation(const Record& record, trace::Time time) {
  const auto found = traces_.find(record["trace"]);
  if (found == traces_.end()) return;
  Trace& trace = found->second;
  const std::uint64_t generation = record["gen"];
  const std::uint64_t surviving = record["forwarded"] + record["preservedInPlace"];
  trace.surviving += surviving;
  std::int32_t number = longest_chain_;
  if (generation - trace.arena >= max_arena_size) {
    add_generation(generation);
    number = place_in_chain(generation);
    longest_chain_ = std::max(longest_chain_, number + 1);
    trace.promoted += record["forwarded"];
  }
  output_.instant(time, gc::Generation{number, record["condemned"], surviving});
}

bool Collections::destroy(const Record& record, trace::Time time) {
  auto node = traces_.extract(record["trace"]);
  if (node.empty()) return false;
  const auto pause = pauses_.end({node.mapped().arena, Pause::request});
  if (!node.mapped().started) return false;
  emit_phase(node.mapped(), time);
  emit_collection(node.mapped(), time, false);
  if (pause) emit_pause(*pause, time, false);
  return true;
}

bool Collections::is_paused(std::uint64_t arena) {
  return std::ranges::any_of(std::array{Pause::poll, Pause::barrier, Pause::request},
                             [&](Pause pause) {
                               return pauses_.find({arena, pause}) != nullptr;
                             });
}

// Scanning is incremental, so it is cut at the ends of each pause: between pauses none is done.
void Collections::hold(Pause pause, std::uint64_t arena, trace::Time time, const Held& held) {
  pauses_.end({arena, pause});  // Its end was lost.
  pauses_.begin({arena, pause}, time, held);
  if (Trace* trace = trace_in(arena)) trace->phase_start = time;
}

void Collections::begin_pause(Pause pause, std::uint64_t arena, trace::Time time,
                              std::uint64_t token) {
  if (pauses_.find({arena, Pause::request}) != nullptr) return;
  hold(pause, arena, time, {.cause = pause == Pause::poll ? "poll" : "barrier", .token = token});
}

void Collections::end_pause(Pause pause, std::uint64_t arena, trace::Time time) {
  const auto span = pauses_.end({arena, pause});
  if (!span) return;
  Trace* const trace = trace_in(arena);
  if (trace != nullptr && trace->started) emit_phase(*trace, time);
  emit_pause(*span, time, false);
}

void Collections::toggle_pause(Pause pause, std::uint64_t arena, trace::Time time,
                               std::uint64_t token) {
  const Pauses::Span* const open = pauses_.find({arena, pause});
  if (open != nullptr && open->detail.token == token) {
    end_pause(pause, arena, time);
  } else {
    begin_pause(pause, arena, time, token);
  }
}

void Collections::finish(trace::Time time) {
  for (const Pauses::Span& pause : pauses_.end_all()) emit_pause(pause, time, true);
  for (const auto& [address, trace] : traces_) {
    if (trace.started) emit_collection(trace, time, true);
  }
}

Collections::Trace* Collections::trace_in(std::uint64_t arena) {
  const auto latest = latest_trace_.find(arena);
  if (latest == latest_trace_.end()) return nullptr;
  const auto found = traces_.find(latest->second);
  return found != traces_.end() ? &found->second : nullptr;
}

void Collections::emit_phase(Trace& trace, trace::Time end) const {
  if (!trace.phase.empty()) {
    output_.span(trace.phase_start, end, gc::Phase{output_.writer.symbol(trace.phase)});
  }
  trace.phase_start = end;
}

void Collections::emit_collection(const Trace& trace, trace::Time end, bool open) const {
  // An unfinished collection's yield is unknown, which the domain writes as nothing condemned.
  output_.span(trace.created, end,
               gc::Collection{.cause = output_.writer.symbol(trace.cause),
                              .generation = trace.generation,
                              .condemned = open ? 0 : trace.condemned,
                              .surviving = trace.surviving,
                              .promoted = trace.promoted},
               open);
}

void Collections::emit_pause(const Pauses::Span& pause, trace::Time end, bool open) const {
  output_.span(pause.start, end,
               gc::Pause{.scope = TELLTALE_GC_WORLD,
                         .cause = output_.writer.symbol(pause.detail.cause),
                         .estimated = pause.detail.estimated},
               open);
}

std::int32_t Collections::place_in_chain(std::uint64_t generation) const {
  std::int32_t place = 0;
  for (auto at = generations_.find(generation);
       place < max_chain_length && at != generations_.begin() &&
       *at - *std::prev(at) <= max_generation_size;
       --at) {
    ++place;
  }
  return place;
}

}  // namespace telltale::import::mps

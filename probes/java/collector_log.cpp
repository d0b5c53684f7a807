#include "java/collector_log.hpp"

#include <utility>

namespace telltale::probe::java {
namespace {

namespace jvm = logs::jvm;

// The same type as an imported log has.
TELLTALE_SPAN(jvm_safepoint, "jvm.safepoint", "",
              "All Java threads were held, or were being stopped", (SYMBOL, operation, ""),
              (I64, reaching, "ns"))

std::uint32_t symbol(std::string_view text) {
  return telltale_symbol_sized(text.data(), text.size());
}

}  // namespace

void CollectorLog::take(std::string_view line) {
  logs::Scanner in(line);
  if (!in.take("[") || !in.integer(now_) || !in.take("ns") || !in.seek("] ")) return;
  const std::string_view message = in.rest();
  if (std::int64_t id = 0; in.take("GC(") && in.integer(id) && in.take(") ")) {
    take_numbered(id, in.rest());
  } else {
    take_unnumbered(message);
  }
}

void CollectorLog::take_unnumbered(std::string_view message) {
  if (const auto safepoint = jvm::parse_safepoint(message)) {
    take_safepoint(*safepoint);
  } else if (message.starts_with("Allocation Stall (") ||
             message.starts_with("Relocation Stall (")) {
    // The thread that stalled writes the line.
    const std::int64_t duration = jvm::summarise(message).duration.value_or(0);
    telltale_gc_pause_at(now_ - duration, duration, TELLTALE_GC_THREAD,
                         symbol(jvm::name_in(message)), false);
  } else if (const auto trigger = jvm::parse_trigger(message)) {
    end_cycle();
    trigger_ = symbol(*trigger);
  } else if (message.starts_with("Free: ")) {
    end_cycle();
  } else if (message.starts_with("Using ")) {
    is_shenandoah_ = is_shenandoah_ || message == "Using Shenandoah";
    if (is_shenandoah_ || message.starts_with("Using The Z")) counts_allocation_ = false;
  } else {
    settings_.take(message);
  }
}

void CollectorLog::take_numbered(std::int64_t id, std::string_view message) {
  const bool names_generation = ring::from(message, 1).starts_with(": ");  // As in "Y: Pause ...".
  if (names_generation) message = ring::from(message, 3);
  const Summary summary = jvm::summarise(message);
  if (inside_.id != id) inside_ = {.id = id, .generations = {}, .phases = {}};
  if (jvm::is_z_collection(summary.title)) {
    take_z_collection(id, summary);
  } else if (!summary.duration) {
    inside_.generations.take(message, settings_.region_size);
  } else if (summary.title.starts_with("Pause ")) {
    take_pause(id, summary, *summary.duration);
  } else if (summary.title.starts_with("Concurrent ")) {
    const std::int64_t start = now_ - *summary.duration;
    telltale_gc_phase_at(start, *summary.duration, symbol(jvm::name_in(summary.title)));
    report_sizes(start, summary);
    extend_cycle(id, start);
  } else if (!message.starts_with("   ") && inside_.phase_count < inside_.phases.size()) {
    std::string_view name = summary.title;
    if (name.ends_with(':')) name.remove_suffix(1);
    if (name != "Other") inside_.phases[inside_.phase_count++] = {symbol(name), *summary.duration};
  }
}

void CollectorLog::take_safepoint(const jvm::Safepoint& safepoint) {
  // Its line is written a little after it ends, and it holds all of its pauses.
  const std::uint32_t cause = std::exchange(pause_cause_, 0);
  std::int64_t start = now_ - safepoint.total;
  if (cause != 0) start = std::min(start, pause_start_ - safepoint.reaching);
  jvm_safepoint_at(start, safepoint.total, symbol(safepoint.operation), safepoint.reaching);
  if (cause == 0) return;
  telltale_gc_safepoint_at(start, 0);
  telltale_gc_arrival_at(start + safepoint.reaching, symbol("(not named by the JVM)"));
  telltale_gc_pause_at(start, safepoint.total, TELLTALE_GC_WORLD, cause, false);
}

void CollectorLog::take_pause(std::int64_t id, const Summary& summary, std::int64_t duration) {
  const std::int64_t start = now_ - duration;
  pause_start_ = pause_cause_ != 0 ? std::min(pause_start_, start) : start;
  pause_cause_ = symbol(summary.title);
  // The log gives the phases' lengths but not their places.
  std::int64_t phase_start = start;
  for (std::size_t i = 0; i < inside_.phase_count && phase_start < now_; ++i) {
    const std::int64_t length = std::min(inside_.phases[i].duration, now_ - phase_start);
    if (length > 0) telltale_gc_phase_at(phase_start, length, inside_.phases[i].name);
    phase_start += length;
  }
  report_sizes(start, summary);
  if (const auto generation = jvm::generation_of(summary.title)) {
    end_cycle();
    const jvm::Yield yield = inside_.generations.yield(*generation, summary.sizes);
    telltale_gc_collection_at(start, duration, symbol(ring::from(summary.title, 6)), *generation,
                              yield.condemned, yield.surviving, yield.promoted);
  } else {
    extend_cycle(id, start);
  }
  inside_.id = -1;
}

void CollectorLog::take_z_collection(std::int64_t id, const Summary& summary) {
  const bool minor = summary.title.starts_with("Minor");
  Cycle& cycle = minor ? z_minor_ : z_major_;
  if (!summary.sizes) {
    cycle = {.id = id, .start = now_};
  } else if (cycle.id == id) {
    telltale_gc_collection_at(cycle.start, now_ - cycle.start, symbol(summary.title),
                              minor ? 0 : TELLTALE_GC_FULL, 0, 0, 0);
    report_sizes(cycle.start, summary);
  }
}

void CollectorLog::extend_cycle(std::int64_t id, std::int64_t start) {
  if (!is_shenandoah_) return;
  if (shenandoah_.id != id) {
    end_cycle();
    shenandoah_ = {.id = id, .start = start, .cause = std::exchange(trigger_, 0)};
  }
  shenandoah_.end = now_;
}

void CollectorLog::end_cycle() {
  if (std::exchange(shenandoah_.id, -1) < 0) return;
  telltale_gc_collection_at(shenandoah_.start, shenandoah_.end - shenandoah_.start,
                            shenandoah_.cause, TELLTALE_GC_FULL, 0, 0, 0);
}

void CollectorLog::report_sizes(std::int64_t start, const Summary& summary) {
  if (!summary.sizes) return;
  const auto [before, after, capacity] = *summary.sizes;
  telltale_gc_heap_at(start, 0, before, capacity, settings_.limit);
  telltale_gc_heap_at(now_, 0, after, capacity, settings_.limit);
  allocated_ += std::max<std::int64_t>(before - std::exchange(used_, after), 0);
  if (counts_allocation_) telltale_gc_allocated_at(start, allocated_);
}

}  // namespace telltale::probe::java

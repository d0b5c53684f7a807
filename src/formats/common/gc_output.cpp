#include "formats/common/gc_output.hpp"

#include <algorithm>

namespace telltale::import {

GcOutput::GcOutput(trace::Writer& writer, std::string_view runtime,
                   const trace::ProcessOptions& options)
    : process(writer.add_process(options)),
      output{writer, writer.add_stream(process, "collector")},
      warnings(writer, process),
      name_(options.command) {
  writer.set_property(process, "runtime", runtime);
  output.declare<domains::gc::Collection, domains::gc::Pause, domains::gc::Heap>();
}

Period GcOutput::pause(trace::Time start, trace::Time duration, std::string_view cause,
                       bool estimated) {
  start = std::max(start, paused_until_);
  paused_until_ = std::min(start + duration, max_time);
  output.span(start, paused_until_,
              domains::gc::Pause{TELLTALE_GC_WORLD, output.symbol(cause), estimated});
  return {start, paused_until_};
}

void GcOutput::phases(Period pause, std::span<const Phase> phases) const {
  for (const Phase& phase : phases) {
    const trace::Time duration = std::min(phase.duration, pause.length());
    if (duration <= 0) continue;
    output.span(pause.from, pause.from + duration, domains::gc::Phase{phase.name});
    pause.from += duration;
  }
}

void GcOutput::heap(trace::Time time, std::uint64_t used, std::uint64_t committed) {
  output.instant(time, domains::gc::Heap{.used = used, .committed = committed, .limit = limit});
  if (counts_allocation && empty_at_) {
    output.instant(std::min(*empty_at_, time), domains::gc::Allocated{0});
    empty_at_.reset();
    used_ = 0;
  }
  if (counts_allocation && (used_ == unknown || used > used_)) {
    allocated_ += used - std::min(used, used_);
    output.instant(time, domains::gc::Allocated{allocated_});
  }
  used_ = used;
}

void GcOutput::begin_late(trace::Time time, std::string_view reason) {
  warnings.declare({.reason = name_ + ": " + std::string(reason), .to = time});
}

void GcOutput::hole(Period period, std::string_view reason, std::uint64_t collections) {
  counts_allocation = false;
  warnings.declare({.reason = name_ + ": " + std::string(reason),
                    .events = collections,
                    .from = period.from,
                    .to = period.to});
}

}  // namespace telltale::import

#include "formats/jfr/derived.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "domains/os.hpp"
#include "formats/jvm/safepoint.hpp"
#include "guest/logs/scanner.hpp"

namespace telltale::import::jfr {
namespace {

constexpr trace::Time default_sample_period = 20 * one_millisecond;

/// A setting such as `20 ms`; 0 for any other.
trace::Time duration_in(std::string_view setting) {
  logs::Scanner in(setting);
  std::int64_t amount = 0;
  if (!in.integer(amount) || amount > one_second || !in.spaces()) return 0;
  return amount * (in.take("ms")   ? one_millisecond
                   : in.take("us") ? 1000
                   : in.take("s")  ? one_second
                                   : 1);
}

std::uint32_t stack_in(const Row& row) {
  return static_cast<std::uint32_t>(row.number("stackTrace"));
}

}  // namespace

Derived::Derived(GcOutput& gc)
    : gc_(gc), out_{gc.output.writer}, safepoint_type_(out_.writer.define(jvm::safepoint_type())) {}

Derived::Handler Derived::handler_of(std::string_view type) {
  static const std::map<std::string_view, Handler> handlers{
      {"jdk.GarbageCollection", &Derived::collection},
      {"jdk.GCPhasePause", &Derived::pause},
      {"jdk.ZAllocationStall", &Derived::stall},
      {"jdk.GCHeapSummary", &Derived::heap_summary},
      {"jdk.GCHeapConfiguration", &Derived::heap_configuration},
      {"jdk.SafepointBegin", &Derived::begin_safepoint},
      {"jdk.SafepointEnd", &Derived::end_safepoint},
      {"jdk.ExecuteVMOperation", &Derived::operation},
      {"jdk.ExecutionSample", &Derived::sample},
      {"jdk.ActiveSetting", &Derived::setting},
      {"jdk.DataLoss", &Derived::data_loss}};
  if (type.starts_with("jdk.GCPhasePauseLevel") || type.starts_with("jdk.GCPhaseConcurrent")) {
    return &Derived::phase;
  }
  const auto found = handlers.find(type);
  return found == handlers.end() ? nullptr : found->second;
}

void Derived::collection(const Row& row, Stream stream) {
  static const std::set<std::string_view> young{"G1New", "DefNew", "ParNew", "ParallelScavenge",
                                                "ZGC Minor"};
  static const std::set<std::string_view> stopping{"G1Full", "SerialOld", "ParallelOld"};
  const std::string_view name = row.text("name");
  if (name.starts_with("Z") || name.starts_with("Shenandoah")) gc_.counts_allocation = false;
  collections_.push_back({{row.start, row.end},
                          stream,
                          row.number("gcId"),
                          {.cause = out_.symbol(fmt::format("{} ({})", name, row.text("cause"))),
                           .generation = young.contains(name) ? 0
                                         : name == "G1Old"    ? 1
                                                              : TELLTALE_GC_FULL},
                          stopping.contains(name)});
}

void Derived::pause(const Row& row, Stream stream) {
  has_pauses_ = true;
  out_.on(stream).span(row.start, row.end,
                       domains::gc::Pause{TELLTALE_GC_WORLD, out_.symbol(row.text("name"))});
}

void Derived::phase(const Row& row, Stream stream) {
  out_.on(stream).span(row.start, row.end, domains::gc::Phase{out_.symbol(row.text("name"))});
}

void Derived::stall(const Row& row, Stream stream) {
  out_.on(stream).span(row.start, row.end,
                       domains::gc::Pause{TELLTALE_GC_THREAD, out_.symbol("Allocation Stall")});
  if (stack_in(row) != 0) out_.instant(row.start, domains::gc::Caller{stack_in(row)});
}

void Derived::heap_summary(const Row& row, Stream /*stream*/) {
  sizes_.push_back({row.start, row.number("heapUsed"), row.number("heapSpace_committedSize"),
                    row.number("gcId"), row.text("when") == "After GC"});
}

void Derived::heap_configuration(const Row& row, Stream /*stream*/) {
  gc_.limit = row.number("maxSize");
}

void Derived::begin_safepoint(const Row& row, Stream stream) {
  Safepoint& safepoint = safepoints_[row.number("safepointId")];
  safepoint.begin = {row.start, row.end};
  safepoint.stream = stream;
}

void Derived::end_safepoint(const Row& row, Stream /*stream*/) {
  safepoints_[row.number("safepointId")].end = row.end;
}

void Derived::operation(const Row& row, Stream /*stream*/) {
  if (row.number("safepoint") == 0) return;
  safepoints_[row.number("safepointId")].operation = out_.symbol(row.text("operation"));
}

void Derived::sample(const Row& row, Stream stream) {
  samples_.push_back({row.start, stream, stack_in(row)});
}

void Derived::setting(const Row& row, Stream /*stream*/) {
  settings_[{row.number("id"), std::string(row.text("name"))}] = clipped(row.text("value"));
}

void Derived::data_loss(const Row& row, Stream /*stream*/) { lost_bytes_ += row.number("amount"); }

void Derived::apply_settings(const Classes& classes) {
  for (const auto& [key, value] : std::exchange(settings_, {})) {
    const auto type = classes.find(key.first);
    if (type == classes.end()) continue;
    const std::string name = type->second.name + '#' + key.second;
    if (name == "jdk.ExecutionSample#period" && duration_in(value) != 0) {
      sample_period_ = duration_in(value);
    }
    if (name == "jdk.GCPhasePause#threshold" && duration_in(value) != 0) pause_threshold_ = value;
    if (name == "jdk.GCPhasePause#enabled" && value == "true") records_pauses_ = true;
  }
}

void Derived::end_chunk(const Classes& classes) {
  apply_settings(classes);
  assumed_period_ = assumed_period_ || (sample_period_ == 0 && !samples_.empty());
  const trace::Time weight = sample_period_ != 0 ? sample_period_ : default_sample_period;
  for (const Sample& each : std::exchange(samples_, {})) {
    out_.on(each.stream)
        .instant(each.time, domains::os::Sample{each.stack, static_cast<std::uint64_t>(weight)});
  }
  emit_safepoints();
  emit_collections();
}

void Derived::emit_safepoints() {
  std::erase_if(safepoints_, [&](const auto& entry) {
    const Safepoint& each = entry.second;
    if (each.begin && each.end) {
      out_.on(each.stream)
          .span(safepoint_type_, each.begin->from, *each.end,
                {each.operation, each.begin->length()});
    }
    // Only the latest can be waiting for its end in the next chunk.
    return each.end || entry.first != safepoints_.rbegin()->first;
  });
}

// A chunk ends at a safepoint of its own, so a collection that stops the world lies within one.
void Derived::emit_collections() {
  std::ranges::stable_sort(sizes_, {}, &Size::time);
  std::map<std::pair<std::uint64_t, bool>, std::uint64_t> used;
  for (const Size& size : std::exchange(sizes_, {})) {
    gc_.heap(size.time, size.used, size.committed);
    used[{size.id, size.after}] = size.used;
  }
  for (Collection& each : std::exchange(collections_, {})) {
    if (each.stops_world && used.contains({each.id, true})) {
      each.fields.condemned = used[{each.id, false}];
      each.fields.surviving = std::min(used[{each.id, true}], each.fields.condemned);
    }
    out_.on(each.stream).span(each.period.from, each.period.to, each.fields);
  }
}

void Derived::finish() {
  Warnings& warnings = gc_.warnings;
  if (!has_pauses_ && !records_pauses_) {
    warnings.declare({trace::Lack::unseen, "gc.pause", "The recording has no jdk.GCPhasePause",
                      "Record with settings=default"});
  }
  if (!pause_threshold_.empty()) {
    warnings.declare({trace::Lack::sampled, "gc.pause",
                      "The recording has only pauses of " + pause_threshold_ + " or more",
                      "Set the threshold of jdk.GCPhasePause to 0"});
  }
  if (assumed_period_) {
    warnings.declare({trace::Lack::estimated, "os.sample",
                      "The recording does not say how often it sampled, so 20 ms is assumed",
                      "Enable jdk.ActiveSetting"});
  }
  if (lost_bytes_ != 0) {
    warnings.missing(fmt::format("the JVM dropped {} bytes of events (jdk.DataLoss)", lost_bytes_));
  }
}

}  // namespace telltale::import::jfr

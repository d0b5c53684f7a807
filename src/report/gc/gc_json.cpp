#include <fmt/compile.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "model/runs.hpp"
#include "report/gc/gc.hpp"

namespace telltale::report {
namespace {

namespace gc = analysis::gc;

class GcJson {
 public:
  GcJson(Json& json, const trace::Reader& reader, const gc::Report& report, bool every_collection)
      : json_(json), reader_(reader), report_(report), every_collection_(every_collection) {}

  void add_all() {
    json_.member("collections", report_.collections);
    json_.object("pauses", [&] { pauses(report_.pauses); });
    json_.points("mmu", report_.mmu, [&](const auto& point) { utilization(point); });
    list("longest", report_.longest, &GcJson::explained);
    rates(report_);
    named_totals("causes", report_.causes);
    named_totals("phases", report_.phases);
    list("by_run", report_.runs, [&](const auto& entry) {
      json_.member("run", entry.first);
      json_.member("name", model::run_name(reader_, entry.first));
      json_.member("duration_ns", entry.second.length);
      json_.member("collections", entry.second.collections);
      json_.object("pauses", [&] { totals(entry.second.pauses); });
      rates(entry.second);
    });
    list("processes", report_.processes, &GcJson::process);
  }

 private:
  template <class Items, class Members>
  void list(std::string_view name, const Items& items, Members members) {
    json_.objects(name, items, [&](const auto& item) {
      if constexpr (std::is_member_function_pointer_v<Members>) {
        (this->*members)(item);
      } else {
        members(item);
      }
    });
  }

  void rates(const gc::Rates& all) {
    json_.member("paused_share", all.paused_share);
    json_.member("collecting_share", all.collecting_share);
    json_.member("allocated_bytes", all.allocated);
    json_.member("allocated_bytes_per_second", all.allocation_rate);
    json_.member("promoted_bytes", all.promoted);
    json_.member("promoted_bytes_per_second", all.promotion_rate);
  }

  void place(trace::ProcessId process, trace::Time time) {
    json_.member("file", reader_.processes()[process].file);
    json_.member("process", process);
    json_.member("time_ns", time);
  }

  void totals(const gc::SpanTotal& spans) {
    json_.member("count", spans.count);
    json_.member("total_ns", spans.total);
    json_.member("max_ns", spans.longest);
  }

  void named_totals(std::string_view name, const std::map<std::string_view, gc::SpanTotal>& all) {
    list(name, all, [&](const auto& entry) {
      json_.member("name", entry.first);
      totals(entry.second);
    });
  }

  void sizes(const gc::HeapSize& size) {
    json_.member("used_bytes", size.used);
    json_.member("committed_bytes", size.committed);
    json_.member("limit_bytes", size.limit);
  }

  void pauses(const gc::PauseStatistics& statistics) {
    totals({statistics.count, statistics.total, statistics.max});
    json_.member("p50_ns", statistics.p50);
    json_.member("p90_ns", statistics.p90);
    json_.member("p99_ns", statistics.p99);
    json_.member("p999_ns", statistics.p999);
    json_.member("estimated", statistics.estimated);
    json_.member("unseen", report_.pauses_unseen);
    json_.points("histogram", statistics.histogram, [&](const gc::PauseStatistics::Bucket& bucket) {
      json_.member("from_ns", bucket.from);
      json_.member("to_ns", bucket.to);
      json_.member("count", bucket.count);
      json_.member("total_ns", bucket.total);
    });
  }

  void utilization(const gc::Utilization& point) {
    json_.member("window_ns", point.window);
    json_.member("utilization", point.utilization);
    if (point.worst.length() > 0) place(point.process, point.worst.from);
    json_.member("duration_ns", point.worst.length());
    json_.member("lost_events", point.lost_events);
  }

  void explained(const gc::ExplainedPause& entry) {
    const gc::Pause& pause = entry.pause;
    place(pause.process, pause.time);
    json_.member("duration_ns", pause.duration);
    json_.member("stream", reader_.streams()[pause.stream].name);
    json_.member("scope", pause.world ? "world" : "thread");
    json_.member("cause", reader_.symbol(pause.process, pause.cause));
    json_.member("caller", entry.caller);
    json_.member("estimated", pause.estimated);
    json_.member("open", pause.open);
    json_.member("lost_events", entry.lost_events);
    json_.member("waiting_ns",
                 entry.waiting ? std::optional(entry.waiting->length()) : std::nullopt);
    json_.member("last_to_arrive",
                 entry.waiting ? std::optional(entry.last_to_arrive.label) : std::nullopt);
    list("phases", entry.phases, [&](const gc::ExplainedPause::Phase& phase) {
      json_.member("name", phase.path.back());
      json_.member("depth", phase.path.size() - 1);
      json_.member("duration_ns", phase.duration);
    });
    json_.member("other_ns", entry.other);
    list("workers", entry.workers, [&](const auto& worker) {
      json_.member("worker", worker.first);
      json_.member("duration_ns", worker.second);
    });
  }

  /// There may be millions, so each is one line, formatted in one go.
  void collection(trace::ProcessId process, const gc::Collection& one) {
    cause_.clear();
    const std::optional<std::string_view> cause = reader_.symbol(process, one.cause);
    if (cause) append_json_string(cause_, *cause);
    fmt::memory_buffer line;
    fmt::format_to(
        fmt::appender(line),
        FMT_COMPILE(R"({{"time_ns": {}, "duration_ns": {}, "cause": {}, "generation": {})"),
        one.period.from, one.period.length(), cause ? std::string_view(cause_) : "null",
        one.generation);
    if (one.condemned != 0) {
      fmt::format_to(
          fmt::appender(line),
          FMT_COMPILE(R"(, "condemned_bytes": {}, "surviving_bytes": {}, "promoted_bytes": {})"),
          one.condemned, one.surviving, one.promoted);
    }
    if (const std::optional<gc::HeapSize>& size = one.heap_after) {
      fmt::format_to(
          fmt::appender(line),
          FMT_COMPILE(
              R"(, "heap_after": {{"used_bytes": {}, "committed_bytes": {}, "limit_bytes": {}}})"),
          size->used, size->committed, size->limit);
    }
    line.push_back('}');
    json_.literal({line.data(), line.size()});
  }

  void process(const gc::ProcessReport& one) {
    place(one.id, one.bounds.from);
    json_.member("duration_ns", one.bounds.length());
    json_.member("run", reader_.processes()[one.id].run);
    json_.member("pid", reader_.processes()[one.id].pid);
    json_.member("command", reader_.processes()[one.id].command);
    json_.member("allocated_bytes", one.allocated);
    json_.object("peak", [&] {
      sizes(one.peak);
      json_.member("resident_bytes", one.peak_resident);
    });
    list("spaces", one.spaces, [&](const auto& space) {
      json_.member("name", space.first);
      sizes(space.second.last);
      json_.member("peak_used_bytes", space.second.peak_used);
    });
    list("generations", gc::yield_by_generation(one), [&](const auto& generation) {
      json_.member("generation", generation.first);
      json_.member("collections", generation.second.collections);
      json_.member("condemned_bytes", generation.second.condemned);
      json_.member("surviving_bytes", generation.second.surviving);
    });
    json_.object("safepoints", [&] { totals(one.safepoints); });
    json_.object("finalizers", [&] { totals(one.finalizers); });
    json_.object("recorder_stalls", [&] { totals(one.recorder_stalls); });
    list("lost_periods", one.holes(), [&](const Period& period) {
      json_.member("time_ns", period.from);
      json_.member("duration_ns", period.length());
    });
    if (!every_collection_) return;
    json_.array("collections", [&] {
      for (const gc::Collection& each : one.collections) collection(one.id, each);
    });
  }

  Json& json_;
  const trace::Reader& reader_;
  const gc::Report& report_;
  bool every_collection_;
  std::string cause_;
};

}  // namespace

void add_gc(Json& json, const trace::Reader& reader, const analysis::gc::Report& report,
            bool every_collection) {
  GcJson(json, reader, report, every_collection).add_all();
}

}  // namespace telltale::report

// Turns the lines of one JVM's log into a process. docs/runtime-logs.md says what each becomes.
//
// A line with a duration is written when that ends. An id is not a collection: G1's concurrent
// cycle has one of its own, and ids interleave. Only Shenandoah has one for each cycle.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/common/gc_output.hpp"
#include "formats/common/span_pairer.hpp"
#include "formats/jvm/log_line.hpp"
#include "guest/logs/jvm_messages.hpp"

namespace telltale::import::jvm {

class LogRun {
 public:
  LogRun(trace::Writer& writer, const std::string& name, const LogLine& first);

  /// Whether the line is from a JVM that started after this one.
  [[nodiscard]] bool is_ended_by(const LogLine& line) const;
  /// False for a line that should tell of a pause or a collection, and cannot be read.
  bool take(const LogLine& line);
  void finish();

  [[nodiscard]] Warnings& warnings() { return gc_.warnings; }

 private:
  using Summary = logs::jvm::Summary;

  /// What the lines inside a pause have said, for its last line to use.
  struct Inside {
    std::int64_t id = -1;
    std::vector<GcOutput::Phase> phases = {};
    logs::jvm::Generations generations = {};
  };
  struct Cycle {
    std::int64_t id = 0;
    Period period;
    std::uint32_t cause = 0;
  };
  struct Stop {
    std::int64_t id = -1;
    Period period;
  };

  void advance(const LogLine& line);
  void note_id(std::int64_t id);
  /// Where something of this length lies that was logged just now.
  Period place(trace::Time duration);
  trace::Writer::Stream stream_named(std::string_view name);

  // Each says whether the line became an event.
  bool take_numbered(const LogLine& line, std::string_view generation, const Summary& summary);
  bool take_z_collection(std::int64_t id, const Summary& summary);
  bool take_safepoint(std::string_view message);
  bool take_stall(std::string_view message);

  void take_pause(std::int64_t id, const Summary& summary);
  void take_concurrent(std::int64_t id, std::string_view generation, const Summary& summary);
  void take_detail(const LogLine& line, const Summary& summary);
  void take_setting(std::string_view message);
  void extend_cycle(std::int64_t id, Period period);
  void end_cycle();
  void emit_z_collection(std::string_view title, Period period, bool open);

  bool timed_;
  trace::Time origin_;
  trace::Time slack_;  ///< How much two times may be out of order by their rounding alone.
  GcOutput gc_;
  Output other_;  ///< For every stream but the collector's.
  trace::Writer::Type line_type_;
  trace::Writer::Type safepoint_type_;
  trace::Writer::Stream log_stream_;
  std::map<std::string, trace::Writer::Stream, std::less<>> streams_;

  trace::Time now_ = 0;
  trace::Time began_ = 0;
  trace::Time placed_until_ = -max_time;
  std::int64_t first_id_ = -1;
  std::int64_t highest_id_ = -1;
  trace::Time latest_id_at_ = 0;
  struct Absent {
    std::int64_t count = 0;
    Period period;
  };
  std::map<std::int64_t, Absent> absent_;  ///< By the id after them.

  Inside inside_;
  Stop last_collection_;
  SpanPairer<std::int64_t, std::string> z_collections_;  ///< By id, with their titles.
  std::optional<Cycle> cycle_;                           ///< Shenandoah's.
  std::string trigger_;
  std::string operation_;  ///< JDK 11 names a safepoint on a line of its own.
  logs::jvm::HeapSettings settings_;
  bool is_shenandoah_ = false;
  bool is_z_ = false;
  bool has_pauses_ = false;
  bool lacks_starts_ = false;
};

}  // namespace telltale::import::jvm

// Derives collections, phases and pauses. The MPS calls a collection a trace.
//
// Polls and barrier hits have events at both ends. Work that the client asks for has none, so its
// pauses are told from the events of a trace that come outside those. An arena's pauses never nest.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "domains/gc.hpp"
#include "formats/common/output.hpp"
#include "formats/common/span_pairer.hpp"
#include "formats/mps/table.hpp"

namespace telltale::import::mps {

class Collections {
 public:
  enum class Pause : std::uint8_t { poll, barrier, request };

  Collections(const Output& output, const Table& table);

  void create(const Record& record, trace::Time time);
  void condemn_chain(const Record& record);
  void start(const Record& record, trace::Time time);
  void begin_flip(const Record& record, trace::Time time) { enter_phase(record, time, "flip"); }
  void end_flip(const Record& record, trace::Time time);
  void reclaim(const Record& record, trace::Time time);
  void end_generation(const Record& record, trace::Time time);
  /// Whether it was a collection, and not a heap walk or a trace with nothing to condemn.
  bool destroy(const Record& record, trace::Time time);

  void add_generation(std::uint64_t generation) { generations_.insert(generation); }
  void remove_generation(std::uint64_t generation) { generations_.erase(generation); }

  void begin_pause(Pause pause, std::uint64_t arena, trace::Time time, std::uint64_t token = 0);
  void end_pause(Pause pause, std::uint64_t arena, trace::Time time);
  /// Version 1.6.1 writes one event at both ends of a pause, with the same token.
  void toggle_pause(Pause pause, std::uint64_t arena, trace::Time time, std::uint64_t token);

  /// Emits what is still under way as open spans.
  void finish(trace::Time time);
  /// Whether a collection was scanned outside every pause that the log shows.
  [[nodiscard]] bool missed_pauses() const { return missed_pauses_; }

 private:
  struct Trace {
    trace::Time created = 0;
    std::uint64_t arena = 0;
    std::string_view cause = {};
    bool blocking = false;  ///< The client waits for all of it.
    bool started = false;
    std::int32_t generation = TELLTALE_GC_FULL;
    std::uint64_t condemned = 0;
    std::uint64_t surviving = 0;
    std::uint64_t promoted = 0;
    std::string_view phase = {};
    trace::Time phase_start = 0;
  };
  struct Held {
    std::string_view cause;
    bool estimated = false;
    std::uint64_t token = 0;
  };
  using Pauses = SpanPairer<std::pair<std::uint64_t, Pause>, Held>;  ///< By arena.

  Trace* trace_in(std::uint64_t arena);
  /// Ends the trace's current phase and begins `name`, if it is not empty.
  void enter_phase(const Record& record, trace::Time time, std::string_view name);
  bool is_paused(std::uint64_t arena);
  void hold(Pause pause, std::uint64_t arena, trace::Time time, const Held& held);
  void emit_phase(Trace& trace, trace::Time end) const;
  void emit_collection(const Trace& trace, trace::Time end, bool open) const;
  void emit_pause(const Pauses::Span& pause, trace::Time end, bool open) const;
  [[nodiscard]] std::int32_t place_in_chain(std::uint64_t generation) const;

  const Output& output_;
  std::uint64_t first_cause_;
  std::map<std::uint64_t, Trace> traces_;
  std::map<std::uint64_t, std::uint64_t> latest_trace_;  ///< By arena.
  std::uint64_t latest_arena_ = 0;
  std::int32_t longest_chain_ = 0;
  std::set<std::uint64_t> generations_;
  Pauses pauses_;
  bool missed_pauses_ = false;
};

}  // namespace telltale::import::mps

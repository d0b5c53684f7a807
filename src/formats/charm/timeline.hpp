// Derives the `par` domain from one processor's records, given in its own order.
//
// Executions are flat: for a nested call the runtime ends the outer one and begins it again. A
// begin while a state is open and an end while it is not are both normal.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <utility>

#include "domains/par.hpp"
#include "formats/charm/run.hpp"
#include "formats/common/output.hpp"
#include "formats/common/span_pairer.hpp"

namespace telltale::import::charm {

struct Message {
  std::int64_t entry = 0;
  std::int64_t serial = 0;
  std::int64_t bytes = 0;
};

class Timeline {
 public:
  enum class State : std::uint8_t { packing, unpacking, flushing, idle, untraced };

  Timeline(Run& run, const Output& output);

  void send(trace::Time time, const Message& message, std::int64_t receivers = 1);
  void begin_execution(trace::Time time, const Message& message, std::int64_t source);
  void end_execution(trace::Time time, bool open = false);
  void begin(State state, trace::Time time);
  void end(State state, trace::Time time, bool open = false);

  void begin_region(trace::Time time, std::uint32_t name, std::int64_t nesting = 0);
  void end_region(trace::Time time, std::uint32_t name, std::int64_t nesting = 0);
  /// One of two adjacent records with one serial: an interval's start, then its end.
  void half_region(trace::Time time, std::uint32_t name, std::int64_t serial);

  /// The computation ends, or tracing is switched off.
  void stop(trace::Time time, bool open = false);
  /// At the end of the log: whatever has not ended is emitted as open.
  void finish(trace::Time time);

 private:
  struct Half {
    trace::Time time = 0;
    std::uint32_t name = 0;
    std::int64_t serial = 0;
  };

  Run& run_;
  const Output& output_;
  std::array<std::uint32_t, 3> overhead_names_;  ///< By state.
  SpanPairer<std::monostate, domains::par::Task> execution_;
  SpanPairer<State> states_;
  SpanPairer<std::pair<std::uint32_t, std::int64_t>> regions_;  ///< By name and nesting.
  std::optional<Half> half_;
};

}  // namespace telltale::import::charm

// Writes the `gc` domain for one heap, from a source that sums up each collection afterwards.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/periods.hpp"
#include "domains/gc.hpp"
#include "formats/common/output.hpp"
#include "formats/common/warnings.hpp"

namespace telltale::import {

constexpr trace::Time one_millisecond = 1'000'000;
constexpr trace::Time one_second = 1'000'000'000;
constexpr std::int64_t one_mebibyte = 1 << 20;

class GcOutput {
 public:
  struct Phase {
    std::uint32_t name = 0;
    trace::Time duration = 0;
  };

  /// Adds a process, with a stream for its collector. `runtime` is the name of that runtime's
  /// probe.
  GcOutput(trace::Writer& writer, std::string_view runtime, const trace::ProcessOptions& options);

  /// Logs round their times more coarsely than their durations. So a pause that would begin before
  /// the last one ended is moved, and keeps its length. Gives the place that it got.
  Period pause(trace::Time start, trace::Time duration, std::string_view cause,
               bool estimated = false);
  /// Lays them end to end from the pause's start, as far as they fit.
  void phases(Period pause, std::span<const Phase> phases) const;

  /// The heap was empty at `time`, so all that is in it later counts as allocated.
  void begin_empty(trace::Time time) { empty_at_ = time; }
  /// In the order of time. Each rise counts as allocation, if `counts_allocation`.
  void heap(trace::Time time, std::uint64_t used, std::uint64_t committed = 0);

  /// Collections before `time` are absent.
  void begin_late(trace::Time time, std::string_view reason);
  /// Collections are absent here, and with them what was allocated.
  void hole(Period period, std::string_view reason, std::uint64_t collections = 0);

  trace::Writer::Process process;
  Output output;
  Warnings warnings;
  std::uint64_t limit = 0;
  /// False where the program allocates while the heap shrinks, as the sizes then hide it.
  bool counts_allocation = true;

 private:
  static constexpr std::uint64_t unknown = std::numeric_limits<std::uint64_t>::max();

  std::string name_;
  std::optional<trace::Time> empty_at_;
  trace::Time paused_until_ = -max_time;
  std::uint64_t used_ = unknown;
  std::uint64_t allocated_ = 0;
};

}  // namespace telltale::import

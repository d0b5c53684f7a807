// What the `gc` domain says about some processes. Text in the results views the reader's.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/periods.hpp"
#include "telltale/reader.hpp"

namespace telltale::analysis::gc {

struct Pause {
  Time time = 0;
  Time duration = 0;
  trace::ProcessId process = 0;
  trace::StreamId stream = 0;
  std::uint32_t cause = 0;  ///< A symbol.
  bool world = true;
  bool estimated = false;
  bool open = false;  ///< It never ended.

  [[nodiscard]] Period period() const { return {time, time + duration}; }
};

struct HeapSize {
  std::uint64_t used = 0;
  std::uint64_t committed = 0;
  std::uint64_t limit = 0;
};

struct Collection {
  Period period;
  std::uint32_t cause = 0;  ///< A symbol.
  std::int32_t generation = 0;
  std::uint64_t condemned = 0;
  std::uint64_t surviving = 0;
  std::uint64_t promoted = 0;
  std::optional<HeapSize> heap_after = {};
  std::optional<std::uint64_t> allocated_by_end = {};

  [[nodiscard]] bool full() const { return generation < 0; }
  [[nodiscard]] std::uint64_t freed() const { return condemned - std::min(condemned, surviving); }
};

struct SpanTotal {
  std::uint64_t count = 0;
  Time total = 0;
  Time longest = 0;
  Time longest_at = 0;

  void add(Time time, Time duration) {
    if (count++ == 0 || duration > longest) longest = duration, longest_at = time;
    total += duration;
  }
};

struct Yield {
  std::uint64_t collections = 0;
  std::uint64_t condemned = 0;
  std::uint64_t surviving = 0;
};

struct Sample {
  Time time = 0;
  std::uint64_t bytes = 0;
};

struct Space {
  HeapSize last;
  std::uint64_t peak_used = 0;
};

/// For how long a process held far more memory than it used, and the longest stretch of that.
struct Slack {
  Time total = 0;
  Period longest;
  std::uint64_t live = 0;
  std::uint64_t held = 0;
  bool held_is_resident = false;  ///< Otherwise committed.
};

struct ProcessReport {
  trace::ProcessId id = 0;
  Period bounds;
  Periods lost;                         ///< Where events are missing.
  std::vector<Pause> pauses;            ///< By time.
  std::vector<Collection> collections;  ///< By their ends.
  /// These three leave out the periods with lost events.
  Time measured = 0;
  Time paused = 0;      ///< With any thread held.
  Time collecting = 0;  ///< With any collection under way.

  std::optional<std::uint64_t> allocated;
  Time allocated_over = 0;
  HeapSize peak;
  std::uint64_t peak_resident = 0;
  std::map<std::string_view, Space> spaces;
  std::vector<Sample> used_floor;  ///< The least use in each small slice of the run.
  Slack slack;

  std::map<std::int32_t, Yield> generations;  ///< From gc.generation events.
  SpanTotal safepoints;                       ///< From the request to the last arrival.
  /// By thread, when it arrived last: how long after the one before.
  std::map<std::string_view, SpanTotal> lateness;
  SpanTotal finalizers;
  SpanTotal recorder_stalls;
};

struct PauseStatistics {
  struct Bucket {
    Time from = 0;
    Time to = 0;
    std::uint64_t count = 0;
    Time total = 0;
  };

  std::uint64_t count = 0;
  std::uint64_t estimated = 0;
  Time total = 0;
  Time max = 0;
  Time p50 = 0;  ///< Percentiles are by nearest rank.
  Time p90 = 0;
  Time p99 = 0;
  Time p999 = 0;
  std::vector<Bucket> histogram;
};

/// `waiting`, the outermost phases and `other` add up to the pause, unless they overlap.
struct ExplainedPause {
  struct Phase {
    std::vector<std::string_view> path;  ///< Outermost first.
    Time duration = 0;
  };

  Pause pause;
  bool lost_events = false;
  std::optional<Time> waiting = {};
  std::string_view last_to_arrive = {};
  std::vector<Phase> phases = {};  ///< Each before those inside it.
  std::map<std::uint32_t, Time> workers = {};
  Time other = 0;
};

struct Utilization {
  Time window = 0;
  double utilization = 1;
  trace::ProcessId process = 0;
  Period worst;  ///< Shorter than `window` only if every process is.
  bool lost_events = false;
};

struct Finding {
  enum class Kind : std::uint8_t {
    straggler,
    low_yield,
    heap_growth,
    fragmentation,
    premature_promotion,
    long_finalizers,
    recorder_stalls,
  };

  Kind kind = Kind::straggler;
  trace::ProcessId process = 0;
  Time time = 0;  ///< Where to look.
  std::string_view thread = {};
  std::map<std::string, std::int64_t> evidence = {};
};

struct Report {
  std::vector<ProcessReport> processes;  ///< Those with any event of the domain.
  std::uint64_t collections = 0;
  std::map<std::string_view, SpanTotal> causes;  ///< Of collections.
  std::map<std::string_view, SpanTotal> phases;
  PauseStatistics pauses;
  std::vector<ExplainedPause> longest;
  std::vector<Utilization> mmu;

  /// Over the time in which no events were lost; nothing if there is no such time.
  std::optional<double> paused_share;
  std::optional<double> collecting_share;
  std::optional<double> promotion_rate;  ///< Bytes a second.
  std::uint64_t promoted = 0;
  /// From running totals, which lost events do not disturb.
  std::optional<std::uint64_t> allocated;
  std::optional<double> allocation_rate;

  std::vector<std::string_view> thinned;  ///< Types that were sampled or had a threshold.
  std::vector<Finding> findings;
};

struct Request {
  std::vector<Time> windows = {};  ///< Each above 0. None asks for a default curve.
  std::size_t longest = 5;
};

/// Memory follows the number of pauses and collections; all other events stream by.
Report analyse(const trace::Reader& reader, const Request& request = {});

/// From gc.generation events or, if there are none, from the collections of each generation.
std::map<std::int32_t, Yield> yield_by_generation(const ProcessReport& process);

/// By process, then time.
std::vector<Pause> read_pauses(const trace::Reader& reader);

}  // namespace telltale::analysis::gc

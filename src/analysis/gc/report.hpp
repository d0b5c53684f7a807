// What the `gc` domain says about some processes. Text in the results views the reader's.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/heap/growth.hpp"
#include "base/cores.hpp"
#include "base/periods.hpp"
#include "model/finding.hpp"
#include "model/threads.hpp"
#include "telltale/reader.hpp"

namespace telltale::analysis::gc {

using heap::Sample;

struct Pause {
  Time time = 0;
  Time duration = 0;
  trace::ProcessId process = 0;
  trace::StreamId stream = 0;
  std::uint32_t cause = 0;  ///< A symbol.
  bool world = true;
  bool has_inner_stop = false;  ///< It is a thread's, and stopped the world for part of its time.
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
  void add(const SpanTotal& more) {
    if (count == 0 || more.longest > longest) longest = more.longest, longest_at = more.longest_at;
    count += more.count;
    total += more.total;
  }
};

struct Yield {
  std::uint64_t collections = 0;
  std::uint64_t condemned = 0;
  std::uint64_t surviving = 0;
};

struct Space {
  HeapSize last;
  std::uint64_t peak_used = 0;
};

/// For how long a heap held far more memory than it used, and the stretch with the widest gap.
struct Slack {
  Time total = 0;
  Period widest;
  std::uint64_t live = 0;
  std::uint64_t held = 0;
  bool held_is_resident = false;  ///< Otherwise committed.
};

/// A thread that recorded its own arrival at a safepoint, or else the name that was recorded for
/// it.
struct Arriver {
  std::optional<model::ThreadId> thread = {};
  std::string label = {};

  auto operator<=>(const Arriver&) const = default;
};

/// When one thread was the last to arrive: each time, from the arrival before its own.
struct Lateness {
  SpanTotal spans;
  std::vector<Period> periods;  ///< Only those long enough to matter.
  bool has_namesakes = false;   ///< It is known only by a name, which several threads have.
};

struct ProcessReport {
  trace::ProcessId id = 0;
  Period bounds;              ///< Within the window.
  Periods whole;              ///< Where, within the bounds, no pause or collection can be missing.
  std::vector<Pause> pauses;  ///< By time.
  std::vector<Period> inner_stops;      ///< World pauses that count as part of a thread's. By time.
  std::vector<Collection> collections;  ///< By their ends.
  Time paused = 0;                      ///< Within `whole`, with any thread held.
  Time collecting = 0;                  ///< Likewise, with any collection under way.

  std::optional<std::uint64_t> allocated;
  Period allocated_over;
  HeapSize peak;
  std::uint64_t peak_resident = 0;
  std::map<std::string_view, Space> spaces;
  /// These three have a sample for each small slice of the run: its least use, its least resident
  /// size, and the most memory that the heap can account for.
  std::vector<Sample> used_floor;
  std::vector<Sample> resident_floor;
  std::vector<Sample> footprint;
  Slack slack;

  std::map<std::int32_t, Yield> generations;  ///< From gc.generation events.
  SpanTotal safepoints;                       ///< From the request to the last arrival.
  std::map<Arriver, Lateness> lateness;
  SpanTotal finalizers;
  std::uint64_t finalized = 0;                                ///< Objects, as far as the spans say.
  std::map<trace::StreamId, std::vector<Period>> finalizing;  ///< Only spans long enough to matter.
  SpanTotal recorder_stalls;

  /// The rest of the bounds.
  [[nodiscard]] std::vector<Period> holes() const {
    std::vector<Period> between;
    Time from = bounds.from;
    for (const Period& part : whole.parts())
      between.push_back({std::exchange(from, part.to), part.from});
    between.push_back({from, bounds.to});
    return Periods(std::move(between)).parts();
  }
  [[nodiscard]] bool is_whole(Period period) const {
    const Period inside{std::max(period.from, bounds.from), std::min(period.to, bounds.to)};
    return inside.length() <= 0 || whole.covered(inside) == inside.length();
  }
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
  std::optional<std::string> caller = {};
  std::optional<Period> waiting = {};  ///< For threads to stop.
  Arriver last_to_arrive = {};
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

/// Shares and rates leave out the time of processes that hardly allocate or pause, such as a
/// wrapper shell. A share is of the processes' time. A rate is by the clock, so processes that run
/// together add up.
struct Rates {
  /// Over the time in which no events are missing; nothing if there is no such time.
  std::optional<double> paused_share;
  std::optional<double> collecting_share;
  std::optional<double> promotion_rate;  ///< Bytes a second.
  std::uint64_t promoted = 0;
  /// From running totals, which lost events do not disturb.
  std::optional<std::uint64_t> allocated;
  std::optional<double> allocation_rate;
};

struct RunReport : Rates {
  Time length = 0;
  std::uint64_t collections = 0;
  SpanTotal pauses;
};

/// Its own rates are over all runs, as if each followed the last.
struct Report : Rates {
  std::map<trace::RunId, RunReport> runs;
  std::vector<ProcessReport> processes;  ///< Those with any event of the domain.
  std::uint64_t collections = 0;
  std::map<std::string_view, SpanTotal> causes;  ///< Of collections.
  std::map<std::string_view, SpanTotal> phases;
  PauseStatistics pauses;
  bool pauses_unseen = false;  ///< There are none, but they were not looked for.
  std::vector<ExplainedPause> longest;
  std::vector<Utilization> mmu;

  std::vector<model::Finding> findings;  ///< The costliest first.
  std::vector<model::Unseen> unseen;     ///< What a finding lacked.
};

struct Request {
  std::vector<Time> windows = {};  ///< Each above 0. None asks for a default curve.
  std::size_t longest = 5;
  Period window = all_time;  ///< A span that reaches into it counts whole, except in shares.
  Cores cores = {};
};

/// Memory follows the number of pauses and collections; all other events stream by.
Report analyse(const trace::Reader& reader, const Request& request = {});

/// From gc.generation events or, if there are none, from the collections of each generation.
std::map<std::int32_t, Yield> yield_by_generation(const ProcessReport& process);

/// By process, then time.
std::vector<Pause> read_pauses(const trace::Reader& reader);

}  // namespace telltale::analysis::gc

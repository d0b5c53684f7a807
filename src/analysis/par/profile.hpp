// Where a job's time went. docs/profile.md defines each figure.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "analysis/par/tally.hpp"
#include "analysis/par/waits.hpp"
#include "analysis/threads/timelines.hpp"

namespace telltale::analysis::par {

/// A time for each value of an enumeration.
template <class Kind, std::size_t count>
struct TimesBy {
  std::array<Time, count> times = {};

  Time& operator[](Kind kind) { return times[static_cast<std::size_t>(kind)]; }
  Time operator[](Kind kind) const { return times[static_cast<std::size_t>(kind)]; }
  void add(const TimesBy& more) {
    for (std::size_t i = 0; i < count; ++i) add_time(times[i], more.times[i]);
  }
  [[nodiscard]] Time total() const {
    Time sum = 0;
    for (const Time time : times) add_time(sum, time);
    return sum;
  }
};
using Activities = TimesBy<Activity, model::activity_count>;
using Delays = TimesBy<Delay, delay_count>;

struct SpanTotals {
  model::SpanName name;
  std::uint64_t count = 0;
  std::uint64_t open = 0;
  Time inclusive = 0;
  Time exclusive = 0;
  Time longest = 0;
  Time waiting = 0;         ///< The part of `exclusive` spent waiting for another stream.
  Time blocked = 0;         ///< Of `exclusive`, the least that its thread was blocked for.
  Time on_path = 0;         ///< The part of `exclusive` on the critical path.
  Time on_path_before = 0;  ///< Time on it, outside any span, that led up to one of these.
};

/// Its times are summed over its streams.
struct RankTotals {
  ProcessId process = 0;
  Rank rank = nobody;
  Time start = time_limit;
  Time end = -time_limit;
  Activities activities = {};
  Delays waited = {};
  Time caused = 0;  ///< How long others waited for it.
  Time on_path = 0;
  Time run_queue = 0;  ///< An estimate of the part of its busy time in which it had no processor.

  /// What others may have to wait for, whether it computes or reads a file.
  [[nodiscard]] Time load() const {
    Time sum = activities[Activity::busy];
    add_time(sum, activities[Activity::blocked]);
    return sum;
  }
};

/// A thread as a watcher saw it, whether or not it has spans.
struct ThreadTotals {
  ProcessId process = 0;
  std::string label;
  std::int64_t tid = 0;
  threads::Times times;
};

/// Of loads. Ranks are given by their places in `Profile::ranks`.
struct Imbalance {
  std::size_t compared = 0;  ///< The rest means nothing unless this is 2 or more.
  double mean = 0;
  double median = 0;
  std::size_t busiest = 0;
  std::size_t least_busy = 0;
  std::vector<std::size_t> outliers;  ///< The farthest from the median first.
};

struct CriticalPath {
  std::vector<Segment> segments;
  Activities activities;
  Time after_last_span = 0;

  [[nodiscard]] Time length() const {
    return segments.empty() ? 0 : segments.back().to - segments.front().from;
  }
};

struct Profile {
  Time start = 0;
  Time end = 0;
  std::vector<SpanTotals> spans;      ///< The most exclusive time first.
  std::vector<RankTotals> ranks;      ///< By rank, and then processes without one.
  std::vector<ThreadTotals> threads;  ///< The most running time first. Empty if none was watched.
  Activities activities;
  Delays waited;
  Time bin = 1;
  std::vector<Activities> timeline;  ///< One for each `bin` from `start`.
  Imbalance imbalance;
  MessageCounts messages;
  CriticalPath path;
  std::vector<Rank> contested_ranks;
  std::size_t interrupted = 0;  ///< As in `Traffic`.
};

struct ProfileOptions {
  std::size_t bins = 100;  ///< At most.
  Time from = -time_limit;
  Time to = time_limit;
  std::size_t routes = Tally::default_max_routes;  ///< In the matrix, at most.
  model::Progress progress = {};
  Cores cores = {};
};

/// The types by which time is divided among the activities, as subjects of a Coverage.
std::vector<std::string> activity_subjects();

/// Takes the reader's times as they are.
Profile profile(const trace::Reader& reader, const ProfileOptions& options = {});
/// As `align` and then `profile`, but reads the messages only once.
Profile align_and_profile(trace::Reader& reader, const ProfileOptions& options = {});

}  // namespace telltale::analysis::par

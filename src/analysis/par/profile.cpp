#include "analysis/par/profile.hpp"

#include <cmath>

#include "analysis/par/division.hpp"
#include "model/clocks/alignment.hpp"
#include "model/coverage.hpp"

namespace telltale::analysis::par {
namespace {

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// Compares the ranks or, if there are none, the processes.
Imbalance find_imbalance(const Profile& profile) {
  std::vector<double> loads;
  for (const RankTotals& rank : profile.ranks) {
    if (rank.rank == nobody && profile.ranks.front().rank != nobody) break;
    loads.push_back(static_cast<double>(rank.load()));
  }
  Imbalance imbalance;
  imbalance.compared = loads.size();
  if (loads.size() < 2) return imbalance;
  imbalance.median = median_of(loads);
  imbalance.busiest = static_cast<std::size_t>(std::ranges::max_element(loads) - loads.begin());
  imbalance.least_busy = static_cast<std::size_t>(std::ranges::min_element(loads) - loads.begin());
  std::vector<double> deviations;
  for (const double time : loads) {
    imbalance.mean += time / static_cast<double>(loads.size());
    deviations.push_back(std::abs(time - imbalance.median));
  }
  // Five median deviations are about 3.4 standard ones, and the outliers cannot inflate them.
  const double usual = std::max({5 * median_of(deviations), 0.1 * imbalance.median,
                                 0.01 * static_cast<double>(profile.end - profile.start)});
  for (std::size_t i = 0; i < loads.size(); ++i) {
    if (deviations[i] > usual) imbalance.outliers.push_back(i);
  }
  std::ranges::stable_sort(imbalance.outliers, std::greater(),
                           [&](std::size_t i) { return deviations[i]; });
  return imbalance;
}

class Profiler {
 public:
  Profiler(const trace::Reader& reader, const ProfileOptions& options, Traffic traffic,
           MessageCounts messages)
      : reader_(reader),
        options_(options),
        from_(model::bounded(options.from)),
        to_(std::max(from_, model::bounded(options.to))),
        traffic_(std::move(traffic)),
        coverage_(model::Coverage(reader).about(activity_subjects())),
        threads_(reader),
        timelines_(reader, threads_, {from_, to_}),
        starts_(reader.streams().size(), time_limit) {
    profile_.messages = std::move(messages);
    profile_.messages.early = model::count_early(traffic_);
    profile_.contested_ranks = traffic_.contested_ranks;
    profile_.interrupted = traffic_.interrupted;
  }

  Profile run() {
    lay_out();
    const Waits waits = find_waits(traffic_, options_.cores);
    if (const auto [stream, end] = last_to_finish(); stream != no_stream) {
      profile_.path.segments = find_critical_path(waits, stream, profile_.start, end);
      cut_path_to_window();
    }
    sweep_all(waits);
    trim_path();
    sum_up();
    sum_up_threads();
    return std::move(profile_);
  }

 private:
  [[nodiscard]] Time within(Time time) const { return std::clamp(time, from_, to_); }

  void lay_out() {
    profile_.start = within(reader_.totals().start);
    profile_.end = within(reader_.totals().end);
    const Time length = std::max<Time>(profile_.end - profile_.start, 1);
    const auto bins = static_cast<Time>(std::max<std::size_t>(options_.bins, 1));
    profile_.bin = (length + bins - 1) / bins;
    profile_.timeline.resize(static_cast<std::size_t>((length + profile_.bin - 1) / profile_.bin));
    for (const trace::Process& process : reader_.processes()) {
      profile_.ranks.push_back(
          {static_cast<ProcessId>(profile_.ranks.size()), model::as_rank(process.rank)});
    }
  }

  /// What holds the job up in a window is known only from what follows, so the path is traced from
  /// the true end.
  void cut_path_to_window() {
    std::vector<Segment>& path = profile_.path.segments;
    while (!path.empty() && path.back().from >= profile_.end) path.pop_back();
    if (!path.empty()) path.back().to = std::min(path.back().to, profile_.end);
  }

  /// The stream whose work ends last, and when the path ends on it.
  [[nodiscard]] std::pair<StreamId, Time> last_to_finish() const {
    StreamId last = no_stream;
    Time end = -time_limit;
    for (StreamId id = 0; id < traffic_.streams.size(); ++id) {
      const StreamTraffic& stream = traffic_.streams[id];
      if (stream.takes_part() && stream.first < to_ && stream.last_work > std::max(end, from_)) {
        std::tie(last, end) = std::pair(id, stream.last_work);
      }
    }
    if (last == no_stream) return {stream_of_last_span(), profile_.end};
    return {last, traffic_.streams[last].has_tasks ? end : model::bounded(reader_.totals().end)};
  }

  [[nodiscard]] StreamId stream_of_last_span() const {
    std::vector<trace::TypeId> types = model::Roles(reader_).span_types();
    std::erase_if(types,
                  [&](trace::TypeId type) { return reader_.types()[type].domain() == "telltale"; });
    trace::BatchCursor cursor = reader_.batches(
        {.types = types, .from = from_, .to = to_, .fields = 0, .sequences = false});
    std::pair<Time, StreamId> last{-time_limit, no_stream};
    while (const trace::Batch* batch = cursor.next()) {
      for (std::size_t i = 0; i < batch->size; ++i) {
        last = std::max(last, {model::end_of(batch->times[i], batch->durations[i]), batch->stream});
      }
    }
    return last.second;
  }

  void sweep_all(const Waits& waits) {
    const auto extents = divide_time(
        {reader_, {from_, to_}, traffic_, waits, coverage_, threads_, timelines_}, profile_,
        [&](double done) {
          if (options_.progress) options_.progress((1 + done) / 2);
        },
        options_.cores);
    for (StreamId id = 0; id < extents.size(); ++id) {
      if (const auto& extent = extents[id]) note_extent(id, extent->from, extent->to);
    }
  }

  void sum_up_threads() {
    if (!timelines_.any() || profile_.start >= profile_.end) return;
    for (model::ThreadId id = 0; id < threads_.all().size(); ++id) {
      const model::Thread& thread = threads_[id];
      const threads::Times times = timelines_.divide(id, {profile_.start, profile_.end});
      if (times.watched() > 0) {
        profile_.threads.push_back({thread.process, thread.label, thread.tid, times});
      }
    }
    std::ranges::stable_sort(profile_.threads, std::greater(), [](const ThreadTotals& thread) {
      return thread.times[threads::State::running];
    });
  }

  void note_extent(StreamId stream, Time start, Time end) {
    RankTotals& rank = profile_.ranks[reader_.streams()[stream].process];
    rank.start = std::min(rank.start, start);
    rank.end = std::max(rank.end, end);
    starts_[stream] = start;
    std::vector<Segment>& path = profile_.path.segments;
    if (!path.empty() && path.back().stream == stream)
      path.back().to = std::min(path.back().to, end);
  }

  /// The path was traced before the sweep showed where its first and last streams begin and end.
  void trim_path() {
    std::vector<Segment>& path = profile_.path.segments;
    if (!path.empty())
      path.front().from = std::max(path.front().from, starts_[path.front().stream]);
    std::erase_if(path, [](const Segment& segment) { return segment.from >= segment.to; });
  }

  void sum_up() {
    std::erase_if(profile_.ranks, [](const RankTotals& rank) { return rank.start > rank.end; });
    std::ranges::stable_sort(profile_.ranks, {}, [](const RankTotals& rank) {
      return static_cast<std::uint32_t>(rank.rank);
    });
    for (const RankTotals& rank : profile_.ranks) {
      profile_.activities.add(rank.activities);
      profile_.waited.add(rank.waited);
    }
    std::ranges::sort(profile_.spans, [](const SpanTotals& a, const SpanTotals& b) {
      return std::tie(b.exclusive, a.name) < std::tie(a.exclusive, b.name);
    });
    profile_.imbalance = find_imbalance(profile_);
  }

  const trace::Reader& reader_;
  const ProfileOptions& options_;
  Time from_;
  Time to_;
  Traffic traffic_;
  const model::Coverage coverage_;
  const model::Threads threads_;
  const threads::Timelines timelines_;
  std::vector<Time> starts_;  ///< By stream.
  Profile profile_;
};

std::pair<Traffic, MessageCounts> read_and_count(const trace::Reader& reader,
                                                 const ProfileOptions& options) {
  Tally tally(options.from, options.to, options.routes);
  Traffic traffic = model::read_traffic(
      reader, [&](std::span<const Message> messages) { tally.add(messages); },
      [&](double fraction) {
        if (options.progress) options.progress(fraction / 2);
      },
      options.cores);
  return {std::move(traffic), tally.finish()};
}

}  // namespace

std::vector<std::string> activity_subjects() {
  return {"par.call", "par.collective", "par.task", "par.idle", "par.wait"};
}

Profile profile(const trace::Reader& reader, const ProfileOptions& options) {
  auto [traffic, messages] = read_and_count(reader, options);
  return Profiler(reader, options, std::move(traffic), std::move(messages)).run();
}

Profile align_and_profile(trace::Reader& reader, const ProfileOptions& options) {
  // Which messages fall in a window is known only once the clocks are set.
  if (options.from > -time_limit || options.to < time_limit) {
    model::align(reader, {}, options.cores);
    return profile(reader, options);
  }
  auto [traffic, messages] = read_and_count(reader, options);
  model::align(reader, traffic, options.cores);
  return Profiler(reader, options, std::move(traffic), std::move(messages)).run();
}

}  // namespace telltale::analysis::par

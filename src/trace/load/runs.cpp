#include "trace/load/runs.hpp"

#include <algorithm>
#include <numeric>

namespace telltale::trace {
namespace {

/// From the end of a recording to the start of the one that `exec` begins.
constexpr Time longest_exec = 100'000'000;

/// A recording that was never closed may have gone on for so long after its last sync point.
constexpr Time longest_silence = 2'000'000'000;

Time namespace_offset(const Recording& recording) {
  return recording.catalogue.number("clock.offset").value_or(0);
}

/// When a recording went on, by its machine's monotonic clock outside any time namespace.
struct Life {
  explicit Life(const Recording& recording) {
    const format::ProcessEntry entry = recording.entry();
    const std::vector<format::SyncEntry>& syncs = recording.catalogue.syncs;
    const Time last = std::max({entry.monotonic_start, recording.close.monotonic,
                                syncs.empty() ? earliest_time : syncs.back().monotonic});
    boot = entry.boot;
    pid = entry.pid;
    from = minus(entry.monotonic_start, namespace_offset(recording));
    to = minus(last, namespace_offset(recording));
  }

  std::string_view boot;
  std::int64_t pid = 0;
  Time from = 0;
  Time to = 0;
};

/// How long a watcher's recording and a host's went on together. Nothing if it watched another.
std::optional<Time> time_together(const Recording& watcher, const Recording& host) {
  const std::string_view run = host.catalogue.property("run");
  if (!run.empty() && run != watcher.catalogue.property("run")) return std::nullopt;
  const Life watched(watcher);
  const Life lived(host);
  const Time watched_to = watcher.close.monotonic != 0 ? watched.to : latest_time;
  const Time together = minus(std::min(watched_to, lived.to), std::max(watched.from, lived.from));
  const Time least = host.close.monotonic != 0 ? 0 : -longest_silence;
  return together >= least ? std::optional(together) : std::nullopt;
}

/// For each recording, by its index, the one to make a process with. After an `exec` one pid has
/// several of each kind, so those that were together longest choose first.
std::vector<Recording*> pair_with_watchers(const Store& store) {
  std::map<std::pair<std::string_view, std::int64_t>, std::vector<Recording*>> single_by_pid;
  for (const auto& recording : store.recordings) {
    const format::ProcessEntry entry = recording->entry();
    const bool single = !recording->shift || store.makeups[recording->process].watcher == nullptr;
    if (single && !entry.boot.empty())
      single_by_pid[{entry.boot, entry.pid}].push_back(recording.get());
  }
  std::multimap<Time, std::pair<Recording*, Recording*>, std::greater<>> pairs;
  for (const auto& [pid, namesakes] : single_by_pid) {
    for (Recording* watcher : namesakes) {
      if (!watcher->is_observed()) continue;
      for (Recording* host : namesakes) {
        if (host->is_observed() || (host->shift && watcher->shift)) continue;
        if (const auto time = time_together(*watcher, *host))
          pairs.insert({*time, {watcher, host}});
      }
    }
  }
  std::vector<Recording*> partners(store.recordings.size());
  for (const auto& [time, pair] : pairs) {
    const auto [watcher, host] = pair;
    if (partners[watcher->index] != nullptr || partners[host->index] != nullptr) continue;
    partners[watcher->index] = host;
    partners[host->index] = watcher;
  }
  return partners;
}

/// Hosts come first, so that their numbers do not depend on whether they were watched.
void make_processes(Store& store) {
  const std::vector<Recording*> partners = pair_with_watchers(store);
  for (const bool observed : {false, true}) {
    for (const auto& held : store.recordings) {
      Recording& recording = *held;
      if (recording.shift || recording.is_observed() != observed) continue;
      Recording* partner = partners[recording.index];
      if (partner != nullptr && (observed || partner->shift)) {
        recording.process = partner->process;
        store.makeups[recording.process] =
            observed ? Makeup{partner, &recording} : Makeup{&recording, partner};
      } else {
        recording.process = static_cast<ProcessId>(store.makeups.size());
        store.makeups.push_back({&recording});
      }
    }
  }
  store.processes.resize(store.makeups.size());
}

/// Joins recordings, by their places in the store, into runs.
class RunFinder {
 public:
  explicit RunFinder(const Store& store) : store_(store), parent_(store.recordings.size()) {
    std::iota(parent_.begin(), parent_.end(), 0);
    if (store.options.one_run) std::ranges::fill(parent_, 0);
    for (const auto [main, watcher] : store.makeups) {
      if (watcher != nullptr) join(main->index, watcher->index);
    }
    join_by_name();
    join_by_time();
    join_ranks();
  }

  /// The first recording of the same run.
  std::size_t first_of(std::size_t index) {
    while (parent_[index] != index) index = parent_[index] = parent_[parent_[index]];
    return index;
  }

 private:
  [[nodiscard]] const Recording& at(std::size_t index) const { return *store_.recordings[index]; }

  void join(std::size_t a, std::size_t b) {
    a = first_of(a);
    b = first_of(b);
    parent_[std::max(a, b)] = std::min(a, b);
  }

  /// `record` names its run. Without that, what one file holds belongs together.
  void join_by_name() {
    std::map<std::pair<bool, std::string_view>, std::size_t> first_with;
    for (std::size_t i = 0; i < parent_.size(); ++i) {
      const std::string_view run = at(i).catalogue.property("run");
      const std::pair key(run.empty(), run.empty() ? std::string_view(at(i).file) : run);
      join(i, first_with.try_emplace(key, i).first->second);
    }
  }

  /// Also without it, so do processes that lived on one machine at one time.
  void join_by_time() {
    std::vector<std::pair<Life, std::size_t>> lives;
    for (std::size_t i = 0; i < parent_.size(); ++i) {
      const Life life(at(i));
      if (!life.boot.empty() && at(i).catalogue.property("run").empty())
        lives.emplace_back(life, i);
    }
    std::ranges::sort(lives, {},
                      [](const auto& each) { return std::pair(each.first.boot, each.first.from); });
    const std::pair<Life, std::size_t>* last_to_end = nullptr;
    for (const auto& each : lives) {
      const Life& life = each.first;
      const bool same_boot = last_to_end != nullptr && last_to_end->first.boot == life.boot;
      if (same_boot) {
        const auto& [earlier, index] = *last_to_end;
        const Time slack = earlier.pid == life.pid ? longest_exec : 0;
        if (life.from <= plus(earlier.to, slack)) join(each.second, index);
      }
      if (!same_boot || life.to > last_to_end->first.to) last_to_end = &each;
    }
  }

  /// Each rank of a job may have a `record` and a machine of its own. In order of time, a rank that
  /// comes again begins the next job.
  void join_ranks() {
    std::map<std::size_t, std::set<std::int64_t>> ranks_of;
    for (std::size_t i = 0; i < parent_.size(); ++i) {
      if (const auto rank = at(i).catalogue.number("rank")) ranks_of[first_of(i)].insert(*rank);
    }
    std::vector<std::pair<std::int64_t, std::size_t>> by_time;
    by_time.reserve(ranks_of.size());
    for (const auto& [first, ranks] : ranks_of)
      by_time.emplace_back(at(first).entry().wall_start, first);
    std::ranges::sort(by_time);
    std::set<std::int64_t> taken;
    std::size_t job = 0;
    for (const auto& [time, first] : by_time) {
      std::set<std::int64_t>& ranks = ranks_of[first];
      if (std::ranges::any_of(ranks, [&](std::int64_t rank) { return taken.contains(rank); })) {
        taken.clear();
      }
      if (taken.empty()) job = first;
      join(job, first);
      taken.merge(ranks);
    }
  }

  const Store& store_;
  std::vector<std::size_t> parent_;  ///< A forest, in which a parent comes before its children.
};

void find_runs(Store& store) {
  RunFinder finder(store);
  store.runs.clear();
  std::map<std::size_t, RunId> run_by_first;
  for (ProcessId id = 0; id < store.makeups.size(); ++id) {
    const std::size_t first = finder.first_of(store.makeups[id].main->index);
    const auto [found, is_new] =
        run_by_first.try_emplace(first, static_cast<RunId>(store.runs.size()));
    if (is_new) store.runs.emplace_back();
    store.runs[found->second].processes.push_back(id);
  }
  std::set<std::pair<RunId, std::string_view>> listed;
  for (const auto& recording : store.recordings) {
    recording->run = run_by_first.at(finder.first_of(recording->index));
    for (const Input& file : recording->files) {
      if (listed.emplace(recording->run, file.path).second)
        store.runs[recording->run].files.push_back(file);
    }
  }
}

/// Recordings of one boot keep the distances that its monotonic clock gives them. The first of each
/// boot is placed by the wall clock.
void align(std::vector<Recording*>& recordings, Axis& axis) {
  std::ranges::stable_sort(recordings, {}, [](const Recording* each) { return Life(*each).from; });
  if (!axis.wall_origin) {
    std::set<std::string_view> boots;
    for (const Recording* recording : recordings) {
      const format::ProcessEntry entry = recording->entry();
      if (entry.wall_start != 0 && (entry.boot.empty() || boots.insert(entry.boot).second)) {
        axis.wall_origin = std::min(axis.wall_origin.value_or(latest_time), entry.wall_start);
      }
    }
  }
  for (Recording* recording : recordings) {
    const format::ProcessEntry entry = recording->entry();
    const Time start =
        entry.wall_start == 0 ? 0 : minus(entry.wall_start, axis.wall_origin.value_or(0));
    Time shift = minus(start, Life(*recording).from);
    if (entry.wall_start != 0 && !entry.boot.empty()) {
      shift = axis.shift_by_boot.try_emplace(entry.boot, shift).first->second;
    }
    recording->shift = minus(shift, namespace_offset(*recording));
  }
}

}  // namespace

void place_recordings(Store& store) {
  if (store.recordings.empty() || store.recordings.back()->shift) return;
  make_processes(store);
  find_runs(store);
  std::map<RunId, std::vector<Recording*>> fresh;
  for (const auto& recording : store.recordings) {
    const RunId axis = store.options.axis_per_run ? recording->run : 0;
    if (!recording->shift) fresh[axis].push_back(recording.get());
  }
  for (auto& [axis, recordings] : fresh) align(recordings, store.axes[axis]);
}

void bound_runs(Store& store) {
  for (RunId id = 0; id < store.runs.size(); ++id) {
    Run& run = store.runs[id];
    run.start = latest_time;
    run.end = earliest_time;
    for (const ProcessId member : run.processes) {
      Process& process = store.processes[member];
      process.run = id;
      run.start = std::min(run.start, process.start);
      run.end = std::max(run.end, process.end);
      if (const Recording* watcher = store.makeups[member].watcher) {
        const auto [start, end] = watcher->bounds();
        run.start = std::min(run.start, process.correction(start));
        run.end = std::max(run.end, process.correction(end));
      }
    }
    store.totals.start = id == 0 ? run.start : std::min(store.totals.start, run.start);
    store.totals.end = id == 0 ? run.end : std::max(store.totals.end, run.end);
  }
}

}  // namespace telltale::trace

// Minimum mutator utilisation. A thread is held by the world's pauses and by its own, and a process
// is as bad as its worst thread.
#include <algorithm>
#include <cassert>
#include <map>

#include "analysis/gc/steps.hpp"

namespace telltale::analysis::gc {
namespace {

/// Of the windows of one length that begin where a world pause does, finds the fullest in any
/// range.
class WorldWindows {
 public:
  WorldWindows(const Periods& world, Time length)
      : parts_(world.parts()), tree_(2 * parts_.size()) {
    const std::size_t count = parts_.size();
    std::size_t after = 0;
    Time in_parts = 0;  // Those from i up to `after`.
    for (std::size_t i = 0; i < count; in_parts -= parts_[i++].length()) {
      const Time end = parts_[i].from + length;
      while (after < count && parts_[after].from < end) in_parts += parts_[after++].length();
      tree_[count + i] = {parts_[i].from, in_parts - std::max<Time>(0, parts_[after - 1].to - end)};
    }
    for (std::size_t i = count; i-- > 1;) tree_[i] = fuller(tree_[2 * i], tree_[2 * i + 1]);
  }

  /// Where it begins; `starts.from` if none begins in `starts`.
  [[nodiscard]] Time fullest_start(Period starts) const {
    return fullest_among(number_at(starts.from), number_at(starts.to), {starts.from}).from;
  }

  /// No window that begins in `starts` is fuller: any can slide to the pause before or after.
  [[nodiscard]] Time most_covered(Period starts) const {
    return fullest_among(std::max<std::size_t>(number_at(starts.from), 1) - 1,
                         std::min(number_at(starts.to) + 1, parts_.size()), {})
        .covered;
  }

 private:
  static Periods::Window fuller(Periods::Window a, Periods::Window b) {
    return b.covered > a.covered ? b : a;
  }
  /// Of the first pause that begins then or later.
  [[nodiscard]] std::size_t number_at(Time start) const {
    return std::ranges::lower_bound(parts_, start, {}, &Period::from) - parts_.begin();
  }
  [[nodiscard]] Periods::Window fullest_among(std::size_t first, std::size_t end,
                                              Periods::Window fullest) const {
    for (first += parts_.size(), end += parts_.size(); first < end; first /= 2, end /= 2) {
      if (first % 2 != 0) fullest = fuller(fullest, tree_[first++]);
      if (end % 2 != 0) fullest = fuller(fullest, tree_[--end]);
    }
    return fullest;
  }

  const std::vector<Period>& parts_;
  std::vector<Periods::Window> tree_;  ///< Each node is the fuller of 2i and 2i + 1.
};

/// A thread with far fewer pauses than the world. Merging the two for each such thread would take
/// time in proportion to threads times pauses.
class BriefThread {
 public:
  BriefThread(const Periods& world, Periods own) : world_(&world), own_(std::move(own)) {
    for (const Period& part : own_.parts())
      added_before_.push_back(added_before_.back() + added_by(part));
  }

  // Cut the possible starts wherever either end of the window meets an edge of an own pause. Within
  // a piece, a window with an end inside an own pause loses nothing by sliding to the piece's edge.
  // Otherwise the own pauses add a constant, so the world's fullest window is this thread's too.
  [[nodiscard]] Periods::Window fullest_window(Time length, Period bounds,
                                               const WorldWindows& of_world) const {
    const Time last_start = bounds.to - length;
    std::vector<Time> cuts{bounds.from, last_start};
    for (const auto [from, to] : own_.parts()) {
      for (const Time cut : {from, to, from - length, to - length}) {
        if (cut > bounds.from && cut < last_start) cuts.push_back(cut);
      }
    }
    std::ranges::sort(cuts);
    Periods::Window fullest{bounds.from};
    for (std::size_t i = 0; i < cuts.size(); ++i) {
      const Period piece{cuts[i], cuts[std::min(i + 1, cuts.size() - 1)]};
      for (const Time start : {piece.from, of_world.fullest_start(piece)}) {
        const Time held = world_->covered({start, start + length}) + added_upto(start + length) -
                          added_upto(start);
        if (held > fullest.covered) fullest = {start, held};
      }
    }
    return fullest;
  }

  /// Where a window must begin to hold any of its pauses. It must have one.
  [[nodiscard]] Period reach(Time length) const {
    return {own_.parts().front().from - length, own_.parts().back().to};
  }
  /// To what the world's pauses hold.
  [[nodiscard]] Time added() const { return added_before_.back(); }

 private:
  [[nodiscard]] Time added_by(Period own) const { return own.length() - world_->covered(own); }
  [[nodiscard]] Time added_upto(Time moment) const {
    const std::vector<Period>& parts = own_.parts();
    const auto next = std::ranges::upper_bound(parts, moment, {}, &Period::to);
    const bool inside = next != parts.end() && next->from < moment;
    return added_before_[next - parts.begin()] + (inside ? added_by({next->from, moment}) : 0);
  }

  const Periods* world_;
  Periods own_;
  std::vector<Time> added_before_{0};  ///< By the first i own pauses.
};

std::vector<Periods::Window> worst_windows(const ProcessReport& process,
                                           const std::vector<Time>& lengths) {
  std::vector<Period> world_pauses;
  std::map<trace::StreamId, std::vector<Period>> own_pauses;
  for (const Pause& pause : process.pauses) {
    (pause.world ? world_pauses : own_pauses[pause.stream])
        .push_back(overlap(pause.period(), process.bounds));
  }
  for (const Period stop : process.inner_stops)
    world_pauses.push_back(overlap(stop, process.bounds));
  const Periods world(std::move(world_pauses));
  std::vector<Periods::Window> of_world;
  of_world.reserve(lengths.size());
  for (const Time length : lengths)
    of_world.push_back(world.fullest_window(length, process.bounds));

  std::vector<Periods::Window> worst = of_world;
  const auto consider = [&](std::size_t i, Periods::Window window) {
    assert(window.covered <= lengths[i]);
    if (window.covered > worst[i].covered) worst[i] = window;
  };
  std::vector<BriefThread> brief;
  for (auto& [stream, pauses] : own_pauses) {
    if (pauses.size() * 64 < world.parts().size()) {
      brief.emplace_back(world, Periods(std::move(pauses)));
      continue;
    }
    const Periods both = world.with(Periods(std::move(pauses)));
    for (std::size_t i = 0; i < lengths.size(); ++i) {
      consider(i, both.fullest_window(lengths[i], process.bounds));
    }
  }
  for (std::size_t i = 0; !brief.empty() && i < lengths.size(); ++i) {
    const WorldWindows windows(world, lengths[i]);
    for (const BriefThread& thread : brief) {
      if (std::min(of_world[i].covered + thread.added(), lengths[i]) <= worst[i].covered) continue;
      if (windows.most_covered(thread.reach(lengths[i])) + thread.added() <= worst[i].covered)
        continue;
      consider(i, thread.fullest_window(lengths[i], process.bounds, windows));
    }
  }
  return worst;
}

std::vector<Time> default_windows(Time longest_run) {
  std::vector<Time> windows{millisecond};
  while (next_round_number(windows.back()) < longest_run) {
    windows.push_back(next_round_number(windows.back()));
  }
  return windows;
}

}  // namespace

std::vector<Utilization> utilization_curve(std::span<const ProcessReport> processes,
                                           std::vector<Time> windows, Cores cores) {
  Time longest_run = 0;
  for (const ProcessReport& process : processes) {
    longest_run = std::max(longest_run, process.bounds.length());
  }
  if (windows.empty()) windows = default_windows(longest_run);

  std::vector<Utilization> curve(windows.size());
  for (std::size_t i = 0; i < windows.size(); ++i) curve[i].window = windows[i];
  const auto lengths_in = [&](const ProcessReport& process) {
    std::vector<Time> lengths = windows;
    for (Time& length : lengths) length = std::min(length, process.bounds.length());
    return lengths;
  };
  std::vector<std::vector<Periods::Window>> by_process(processes.size());
  cores.for_each(processes.size(), [&](std::size_t i) {
    if (processes[i].bounds.length() == 0) return;
    by_process[i] = worst_windows(processes[i], lengths_in(processes[i]));
  });
  for (const ProcessReport& process : processes) {
    if (process.bounds.length() == 0) continue;
    const std::vector<Time> lengths = lengths_in(process);
    const std::vector<Periods::Window>& worst = by_process[&process - processes.data()];
    for (std::size_t i = 0; i < windows.size(); ++i) {
      if (lengths[i] < std::min(windows[i], longest_run)) continue;
      const double utilization =
          static_cast<double>(lengths[i] - worst[i].covered) / static_cast<double>(lengths[i]);
      const bool lost_events =
          curve[i].lost_events || process.whole.total() < process.bounds.length();
      if (curve[i].worst.length() == 0 || utilization < curve[i].utilization) {
        curve[i] = {
            windows[i], utilization, process.id, {worst[i].from, worst[i].from + lengths[i]}};
      }
      // Any window with lost events might have been the worst.
      curve[i].lost_events = lost_events;
    }
  }
  return curve;
}

}  // namespace telltale::analysis::gc

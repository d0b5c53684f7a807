#include "trace/load/correction.hpp"

#include <algorithm>
#include <numeric>

#include "trace/load/runs.hpp"

namespace telltale::trace {

Time Correction::operator()(Time recorded) const {
  const auto drifted = static_cast<Time>(drift * static_cast<double>(minus(recorded, origin)));
  const Time linear = plus(recorded, plus(offset, drifted));
  if (steps.empty()) return linear;
  const auto after = std::ranges::upper_bound(steps, recorded, {}, &Step::from);
  return after == steps.begin() ? linear : plus(linear, std::prev(after)->extra);
}

void correct(const Correction& correction, std::span<Time> times, Time* durations) {
  for (std::size_t i = 0; i < times.size(); ++i) {
    const Time start = correction(times[i]);
    if (durations != nullptr) durations[i] = minus(correction(plus(times[i], durations[i])), start);
    times[i] = start;
  }
}

Time as_recorded(const Correction& correction, Time corrected) {
  if (correction.none()) return corrected;
  Time low = earliest_time;
  for (Time high = latest_time; low < high;) {
    const Time middle = std::midpoint(low, high);
    if (correction(middle) < corrected) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

void Reader::correct(std::vector<Correction> corrections) {
  Store& store = *store_;
  const auto corrected = [](const Process& process) { return !process.correction.none(); };
  if (corrections.size() != store.processes.size() ||
      std::ranges::any_of(store.processes, corrected)) {
    throw std::invalid_argument("a reader takes one correction for each process, once");
  }
  store.late_damage.hand_over(store);
  for (std::size_t i = 0; i < corrections.size(); ++i) {
    Process& process = store.processes[i];
    const Correction& correction = process.correction = std::move(corrections[i]);
    const Time start = std::exchange(process.start, correction(process.start));
    for (Time* time : {&process.end, &process.began, &process.covered_from, &process.covered_to}) {
      *time = correction(*time);
    }
    if (process.wall_start != 0) {
      process.wall_start = plus(process.wall_start, minus(process.start, start));
    }
    for (Setting& setting : process.settings) setting.time = correction(setting.time);
    for (Declaration& declaration : process.declarations) {
      if (declaration.from != earliest_time) declaration.from = correction(declaration.from);
      if (declaration.to != latest_time) declaration.to = correction(declaration.to);
    }
  }
  const auto move = [&](ProcessId process, Time& from, Time& to) {
    from = store.processes[process].correction(from);
    to = store.processes[process].correction(to);
  };
  for (Block& block : store.blocks) move(store.streams[block.stream].process, block.from, block.to);
  for (Gap& gap : store.gaps) move(gap.process, gap.from, gap.to);
  for (Stream& stream : store.streams) move(stream.process, stream.start, stream.end);
  bound_runs(store);
}

}  // namespace telltale::trace

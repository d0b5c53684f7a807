#include "model/clocks/steps.hpp"

#include "model/clocks/links.hpp"
#include "model/nearly_sorted.hpp"

namespace telltale::model {
namespace {

using trace::Correction;

/// Replays the arrivals, each after those that its sender had had, and moves a clock forward
/// wherever one is early.
class Stepper {
 public:
  /// Takes the arrivals that have less than `margin` to spare.
  Stepper(const Clocks& clocks, const Traffic& traffic, std::vector<Correction>& corrections,
          Time margin, Cores cores)
      : clocks_(clocks), corrections_(corrections), replays_(corrections.size()) {
    cores.for_each(clocks.size(), [&](ClockId to) {
      std::vector<const Arrival*>& taken = replays_[to].arrivals;
      each_crossing_to(to, clocks, traffic, [&](const Arrival& arrival, ClockId from) {
        if (earliness(arrival, from, to) > -margin) taken.push_back(&arrival);
      });
      sort_nearly_sorted(std::span(taken), &Arrival::time);
    });
  }

  void run() {
    for (ClockId clock = 0; clock < replays_.size(); ++clock) {
      begin(clock, time_limit);
      while (!goals_.empty()) advance();
    }
  }

 private:
  struct Replay {
    std::vector<const Arrival*> arrivals;
    std::size_t done = 0;
    bool running = false;

    [[nodiscard]] bool reached(Time time) const {
      return done == arrivals.size() || arrivals[done]->time > time;
    }
  };

  [[nodiscard]] Time earliness(const Arrival& arrival, ClockId from, ClockId to) const {
    return bounded(corrections_[from](arrival.sent)) - bounded(corrections_[to](arrival.time));
  }

  void begin(ClockId clock, Time until) {
    goals_.emplace_back(clock, until);
    replays_[clock].running = true;
  }

  void advance() {
    const auto [clock, until] = goals_.back();
    Replay& replay = replays_[clock];
    if (replay.reached(until)) {
      replay.running = false;
      goals_.pop_back();
      return;
    }
    const Arrival& arrival = *replay.arrivals[replay.done];
    const ClockId sender = clocks_.of_stream(arrival.sender);
    // A sender that waits for this very clock is a contradiction, which no clock can mend.
    if (!replays_[sender].reached(arrival.sent) && !replays_[sender].running) {
      return begin(sender, arrival.sent);
    }
    ++replay.done;
    Correction& correction = corrections_[clock];
    const Time early = earliness(arrival, sender, clock);
    if (early <= 0) return;
    const Time before = correction.steps.empty() ? 0 : correction.steps.back().extra;
    correction.steps.push_back({arrival.time, bounded(before + early)});
  }

  const Clocks& clocks_;
  std::vector<Correction>& corrections_;
  std::vector<Replay> replays_;
  std::vector<std::pair<ClockId, Time>> goals_;  ///< Each awaits the one after it.
};

Time farthest_move(std::span<const Correction> corrections) {
  Time farthest = 0;
  for (const Correction& correction : corrections) {
    if (!correction.steps.empty()) farthest = std::max(farthest, correction.steps.back().extra);
  }
  return farthest;
}

}  // namespace

// The replay has one thread and jumps from clock to clock, so it is spared what it can be: an
// arrival cannot become early if it has as much to spare as any clock is moved.
void add_steps(const Clocks& clocks, const Traffic& traffic, std::vector<Correction>& corrections,
               Cores cores) {
  for (Time margin = 0;;) {
    Stepper(clocks, traffic, corrections, margin, cores).run();
    const Time farthest = farthest_move(corrections);
    if (farthest <= margin) return;
    margin = bounded(2 * farthest);
    for (Correction& correction : corrections) correction.steps.clear();
  }
}

}  // namespace telltale::model

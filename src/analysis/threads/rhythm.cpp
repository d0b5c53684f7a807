#include "analysis/threads/rhythm.hpp"

#include <algorithm>
#include <bitset>
#include <map>
#include <span>
#include <tuple>
#include <utility>

#include "domains/standard.hpp"

namespace telltale::analysis::threads {
namespace {

constexpr std::size_t parts_of_life = 16;
constexpr std::uint64_t visits_of_a_habit = 20;

/// What a wait says of the thread.
enum class Nature : std::uint8_t {
  unknown,
  imposed,  ///< It had work, and was held up.
  chosen,   ///< It may have been waiting for work.
  idle,     ///< It was waiting for work, or for other threads to finish theirs.
};

/// One place where a thread waits.
struct Haunt {
  WaitId wait = 0;
  State state = State::blocked;
  Nature nature = Nature::unknown;
  std::uint64_t visits = 0;
  std::bitset<parts_of_life> seen_in = {};

  [[nodiscard]] bool is_habit() const {
    return visits >= visits_of_a_habit && seen_in.count() >= parts_of_life * 3 / 4;
  }
};

Nature nature_of(const Evidence& evidence, const Wait& wait) {
  const auto text = [&](std::uint32_t symbol) {
    return domains::symbol_text(evidence.reader(), wait.process, symbol);
  };
  const auto calls = [&](std::initializer_list<std::string_view> words) {
    return calls_library(evidence.symbolizer(), {wait.process, wait.stack}, words);
  };
  switch (wait.state) {
    case State::blocked:
      return Nature::unknown;
    case State::lock:
    case State::page_fault:
    case State::stopped:
      return Nature::imposed;
    case State::signal:
      return Nature::idle;
    case State::io:
      return text(wait.file).starts_with('/') && !text(wait.file).starts_with("/dev/")
                 ? Nature::imposed
                 : Nature::chosen;
    case State::condition:
      if (calls({"Mutex", "RwLock", "mutex_lock", "rwlock"})) return Nature::imposed;
      if (calls({"join", "barrier"})) return Nature::idle;
      break;
    default:
      break;
  }
  // With no frame of the program's own, it is a runtime's scheduler that waits.
  const model::Frame* caller = evidence.symbolizer().caller(wait.process, wait.stack);
  const bool for_a_client = text(wait.call).starts_with("accept");
  return for_a_client || (caller != nullptr && caller->is_library) ? Nature::idle : Nature::chosen;
}

class RhythmFinder {
 public:
  RhythmFinder(const Evidence& evidence, ThreadId thread)
      : evidence_(evidence),
        thread_(thread),
        slices_(evidence.timelines().of(thread).slices),
        life_{slices_.front().period.from, slices_.back().period.to} {
    find_haunts();
    choose_home();
  }

  Rhythm find() const {
    if (home_ == nullptr) return {std::nullopt, waits_amid_work()};
    return {home_->wait, absences()};
  }

 private:
  struct LongWait {
    Period period;
    const Haunt* haunt = nullptr;
  };

  [[nodiscard]] const Haunt& haunt_of(const Slice& slice) const {
    return haunts_[haunt_by_wait_.at(slice.wait)];
  }
  [[nodiscard]] Time active_in(Period period) const {
    const Times times = evidence_.timelines().divide(thread_, period);
    return times.watched() - times.blocked();
  }

  void find_haunts() {
    std::map<std::pair<State, std::vector<std::uint64_t>>, std::size_t> by_place;
    const Slice* before = nullptr;
    for (const Slice& slice : slices_) {
      const auto [entry, is_new] = haunt_by_wait_.try_emplace(slice.wait);
      if (is_new) {
        const Wait& wait = evidence_.timelines().wait(slice);
        const trace::Stack* stack = evidence_.reader().stack(wait.process, wait.stack);
        const auto frames = stack != nullptr ? stack->frames : std::vector<std::uint64_t>();
        entry->second = by_place.try_emplace({wait.state, frames}, haunts_.size()).first->second;
        if (entry->second == haunts_.size()) {
          haunts_.push_back({slice.wait, wait.state, nature_of(evidence_, wait)});
        }
      }
      if (slice.blocked() > 0) {
        Haunt& haunt = haunts_[entry->second];
        const bool arrives = before == nullptr || before->wait != slice.wait;
        // Each turn on a processor ends in another visit, but for the one in which it leaves.
        const bool leaves = &slice != &slices_.back() && (&slice + 1)->wait != slice.wait;
        const std::uint32_t returns = slice.switches - (leaves && slice.switches > 0 ? 1 : 0);
        haunt.visits += std::max<std::uint32_t>(returns, arrives ? 1 : 0);
        haunt.seen_in.set((slice.period.from - life_.from) / (life_.length() / parts_of_life + 1));
      }
      before = &slice;
    }
    for (const auto& [place, index] : by_place) {
      if (place.second.size() <= 1) merge_unplaced(index);
    }
  }

  /// A wait whose stack could not be walked is most likely the commonest of its sort.
  void merge_unplaced(std::size_t unplaced) {
    Haunt* commonest = nullptr;
    for (Haunt& haunt : haunts_) {
      if (&haunt == &haunts_[unplaced] || haunt.state != haunts_[unplaced].state) continue;
      if (commonest == nullptr || haunt.visits > commonest->visits) commonest = &haunt;
    }
    if (commonest == nullptr) return;
    commonest->visits += std::exchange(haunts_[unplaced].visits, 0);
    commonest->seen_in |= haunts_[unplaced].seen_in;
    for (auto& [wait, index] : haunt_by_wait_) {
      if (index == unplaced) index = static_cast<std::size_t>(commonest - haunts_.data());
    }
  }

  /// An event loop must answer promptly, however little it has to do.
  void choose_home() {
    const auto claim = [](const Haunt& haunt) {
      const bool is_loop = haunt.state == State::poll;
      return std::tuple(haunt.is_habit(), is_loop, haunt.seen_in.count(), haunt.visits);
    };
    for (const Haunt& haunt : haunts_) {
      if (haunt.nature != Nature::chosen && haunt.nature != Nature::idle) continue;
      if (haunt.visits < (haunt.state == State::poll ? 2 : visits_of_a_habit)) continue;
      if (home_ == nullptr || claim(haunt) > claim(*home_)) home_ = &haunt;
    }
    if (home_ != nullptr && home_->visits < visits_of_a_habit && only_computes()) home_ = nullptr;
  }

  /// Whether each of its few turns away from home is long.
  [[nodiscard]] bool only_computes() const {
    constexpr Time long_turn = 20'000'000;
    return std::ranges::none_of(slices_,
                                [&](const Slice& slice) {
                                  return &haunt_of(slice) == home_ && slice.switches > 0 &&
                                         slice.running < slice.blocked();
                                }) &&
           active_in(life_) > long_turn * static_cast<Time>(home_->visits);
  }

  /// A loop that always finds work never blocks, but its system calls show that it is turning.
  [[nodiscard]] Periods periods_of_serving() const {
    constexpr Time between_steps = 60'000'000;  // A sixth of its running time is in the kernel.
    constexpr std::uint32_t many_faults = 500;
    std::vector<Period> serving;
    const Usage* last = nullptr;
    for (const Usage& usage : evidence_.timelines().of(thread_).usages) {
      const bool only_writes = usage.written > 0 && usage.read == 0;
      if (usage.kernel == 0 || usage.minor_faults >= many_faults || only_writes) continue;
      if (last != nullptr) {
        const Period between{last->period.from, usage.period.to};
        if (evidence_.timelines().divide(thread_, between)[State::running] <= between_steps) {
          serving.push_back(between);
        }
      }
      last = &usage;
    }
    return Periods(std::move(serving));
  }

  [[nodiscard]] bool is_at_home(std::size_t index, const Periods& serving) const {
    const Slice& slice = slices_[index];
    const Haunt& haunt = haunt_of(slice);
    const bool hardly_blocked = slice.blocked() < slice.period.length() / 10;
    if (slice.blocked() == 0 || (hardly_blocked && haunt.nature == Nature::unknown)) {
      return serving.covered(slice.period) > slice.period.length() / 2;
    }
    if (haunt.nature == Nature::unknown) {
      // Between two looks at one other wait, it was probably there too.
      if (index == 0 || index + 1 == slices_.size()) return true;
      const Haunt& before = haunt_of(slices_[index - 1]);
      return &before != &haunt_of(slices_[index + 1]) || before.nature == Nature::unknown ||
             &before == home_ || before.is_habit();
    }
    return &haunt == home_ || haunt.nature == Nature::idle ||
           (haunt.is_habit() && (slice.switches > 1 || slice.blocked() < shortest_stall / 2)) ||
           (haunt.state == State::child && home_->state != State::poll) ||
           (haunt.state == State::condition && home_->state == State::condition &&
            haunt.nature == Nature::chosen);
  }

  [[nodiscard]] std::vector<Period> absences() const {
    const bool is_loop = home_->state == State::poll;
    const Periods serving = is_loop || home_->state == State::io ? periods_of_serving() : Periods();
    std::vector<Period> found;
    constexpr Time at_home = INT64_MIN;
    Time left_at = at_home;
    bool settled = false;  // What comes before its first time at home is start-up.
    for (std::size_t i = 0; i < slices_.size(); ++i) {
      if (i > 0 && slices_[i - 1].period.to != slices_[i].period.from) left_at = at_home;
      if (!is_at_home(i, serving)) {
        if (settled && left_at == at_home) left_at = slices_[i].period.from;
        continue;
      }
      if (left_at != at_home && is_stall({left_at, slices_[i].period.from}, true)) {
        found.push_back({left_at, slices_[i].period.from});
      }
      left_at = at_home;
      settled = settled || &haunt_of(slices_[i]) == home_;
    }
    if (left_at != at_home && is_stall({left_at, life_.to}, false)) {
      found.push_back({left_at, life_.to});
    }

    Time computing = 0;
    for (const Period& period : found) computing += active_in(period);
    // A filter that computes between reads is doing its job.
    constexpr std::size_t a_few = 5;
    const bool are_rare =
        found.size() <= home_->visits / (is_loop ? 2 : 4) &&
        (computing <= life_.length() / 2 || (home_->state != State::io && found.size() <= a_few));
    return are_rare ? found : std::vector<Period>();
  }

  [[nodiscard]] bool is_stall(Period absence, bool came_back) const {
    if (absence.length() < shortest_stall) return false;
    const Times times = evidence_.timelines().divide(thread_, absence);
    const Time held = times[State::lock] + times[State::stopped] + times[State::throttled];
    if (held > absence.length() / 2) return true;
    // A pool's worker is there to take long jobs, and a runtime's scheduler hands them out.
    const bool takes_jobs = home_->state == State::condition || home_->nature == Nature::idle;
    if (times.blocked() <= absence.length() / 2 && takes_jobs) return false;
    if (came_back) return true;
    // What follows its last time at home is shutting down, unless the trace ends first.
    const trace::Process& process =
        evidence_.reader().processes()[evidence_.threads()[thread_].process];
    const bool was_cut_short =
        process.ending != trace::Ending::closed && process.end - life_.to < shortest_stall;
    return was_cut_short ||
           (home_->state == State::poll && times[State::sleep] > absence.length() / 2);
  }

  [[nodiscard]] std::vector<LongWait> long_waits() const {
    std::vector<LongWait> waits;
    for (auto slice = slices_.begin(); slice != slices_.end();) {
      LongWait wait{{slice->period.to - slice->blocked(), slice->period.to}, &haunt_of(*slice)};
      const bool is_one_wait = slice->switches <= 2;
      if (!is_one_wait) wait.period.from = wait.period.to;
      for (++slice; slice != slices_.end() && slice->period.from == wait.period.to &&
                    slice->switches == 0 && slice->running == 0 && &haunt_of(*slice) == wait.haunt;
           ++slice) {
        wait.period.to += slice->blocked();
      }
      if (wait.period.length() >= shortest_stall) waits.push_back(wait);
    }
    return waits;
  }

  [[nodiscard]] std::vector<Period> waits_amid_work() const {
    constexpr Time some_work = 10'000'000;
    constexpr Time hang = 1'000'000'000;
    const std::vector<LongWait> waits = long_waits();
    if (waits.empty()) return {};
    std::map<const Haunt*, std::pair<std::uint64_t, Time>> totals;
    Time waiting = 0;
    for (const LongWait& wait : waits) {
      ++totals[wait.haunt].first;
      totals[wait.haunt].second += wait.period.length();
      waiting += wait.period.length();
    }
    const Time active = active_in(life_);
    const bool is_busy = active >= 5 * some_work && active >= (life_.length() - waiting) / 2;

    std::vector<Period> found;
    Time active_before = 0;
    Time counted_until = life_.from;
    for (const auto& [period, haunt] : waits) {
      active_before += active_in({std::exchange(counted_until, period.from), period.from});
      const auto [count, total] = totals[haunt];
      const bool hangs =
          haunt->state == State::lock && period.to == life_.to && period.length() >= hang;
      const bool interrupts =
          is_busy && active_before >= some_work &&
          (haunt->nature == Nature::imposed ||
           (haunt->nature == Nature::chosen && active - active_before >= some_work &&
            is_unlike_idling(*haunt, count, total, active)));
      if (hangs || interrupts) found.push_back(period);
    }
    return found;
  }

  /// Of a haunt's long waits. A worker that idles between jobs spends much of its life so.
  [[nodiscard]] bool is_unlike_idling(const Haunt& haunt, std::uint64_t count, Time total,
                                      Time active) const {
    constexpr Time much_work = 100'000'000;
    switch (haunt.state) {
      case State::child:
        return false;
      case State::condition:
      case State::poll:
        return total < life_.length() / 3 && haunt.visits <= 3 * count;
      case State::sleep:
        return total < life_.length() / 2 || (count <= 2 && active >= much_work);
      default:
        return total < life_.length() / 2;
    }
  }

  const Evidence& evidence_;
  ThreadId thread_;
  std::span<const Slice> slices_;
  Period life_;
  std::vector<Haunt> haunts_;
  std::map<WaitId, std::size_t> haunt_by_wait_;
  const Haunt* home_ = nullptr;
};

}  // namespace

Rhythm rhythm_of(const Evidence& evidence, ThreadId thread) {
  const std::vector<Slice>& slices = evidence.timelines().of(thread).slices;
  if (slices.empty() || slices.back().period.to - slices.front().period.from < shortest_stall) {
    return {};
  }
  return RhythmFinder(evidence, thread).find();
}

}  // namespace telltale::analysis::threads

#include "analysis/threads/breakdown.hpp"

#include <algorithm>
#include <array>

namespace telltale::analysis::threads {

std::string_view name_of(Cause cause) {
  constexpr std::array<std::string_view, cause_count> names = {
      "cpu",       "lock",        "io",      "sleep", "run_queue",
      "throttled", "page_faults", "stopped", "pause", "unknown"};
  return names[static_cast<std::size_t>(cause)];
}

Cause cause_of(State state) {
  // clang-format off
  switch (state) {
    case State::running: return Cause::cpu;
    case State::run_queue: return Cause::run_queue;
    case State::throttled: return Cause::throttled;
    case State::lock: case State::condition: return Cause::lock;
    case State::io: case State::poll: case State::child: return Cause::io;
    case State::sleep: case State::signal: return Cause::sleep;
    case State::page_fault: return Cause::page_faults;
    case State::stopped: return Cause::stopped;
    case State::blocked: case State::kernel: break;
  }
  // clang-format on
  return Cause::unknown;
}

void add_stretch(std::vector<Stretch>& stretches, const Stretch& stretch) {
  if (!stretches.empty() && stretches.back().thread == stretch.thread &&
      stretches.back().period.to == stretch.period.from) {
    stretches.back().period.to = stretch.period.to;
  } else if (stretches.size() < Breakdown::most_stretches) {
    stretches.push_back(stretch);
  }
}

void Breakdown::add(const Breakdown& other) {
  if (other.total > farthest_time - total) return;  // No part exceeds it, so none can overflow.
  count += other.count;
  for (const auto part :
       {&Breakdown::total, &Breakdown::paused, &Breakdown::suspended, &Breakdown::blurred,
        &Breakdown::faulting, &Breakdown::copying, &Breakdown::in_kernel}) {
    this->*part += other.*part;
  }
  for (std::size_t i = 0; i < state_count; ++i) states.by_state[i] += other.states.by_state[i];
  states.unwatched += other.states.unwatched;
  faults += other.faults;
  read += other.read;
  written += other.written;

  const auto add_map = [](auto& sums, const auto& more) {
    for (const auto& [key, amount] : more) sums[key] += amount;
  };
  add_map(waits, other.waits);
  add_map(pauses, other.pauses);
  add_map(samples, other.samples);
  add_map(fault_samples, other.fault_samples);

  const auto add_list = [](std::vector<Stretch>& list, const std::vector<Stretch>& more) {
    for (const Stretch& stretch : more) add_stretch(list, stretch);
  };
  for (const auto& [wait, stretches] : other.holders) add_list(holders[wait], stretches);
  add_list(starved, other.starved);
  add_list(carriers, other.carriers);
}

void Breakdown::sharpen() {
  constexpr double enough = 40e6;
  double sampled = 0;
  for (const auto& [stack, weight] : samples) sampled += weight;
  if (sampled < enough) return;
  const auto found = static_cast<Time>(std::clamp(
      sampled - static_cast<double>(states[State::running]), 0.0, static_cast<double>(blurred)));
  states[State::running] += found;
  blurred -= found;
}

Time Breakdown::time_of(Cause cause) const {
  Time time = 0;
  for (std::size_t i = 0; i < state_count; ++i) {
    if (cause_of(static_cast<State>(i)) == cause) time += states.by_state[i];
  }
  // clang-format off
  switch (cause) {
    case Cause::cpu: return time - faulting - copying;
    case Cause::io: return time + copying;
    case Cause::page_faults: return time + faulting;
    case Cause::pause: return paused;
    case Cause::unknown: return time + suspended + blurred + states.unwatched;
    default: return time;
  }
  // clang-format on
}

}  // namespace telltale::analysis::threads

#include "control/observe/sampling.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "control/observe/stacks/walk.hpp"

namespace telltale::control::observe {

Sampling::~Sampling() { context_.shared.samplers.take_back(sampler_.lock()); }

void Sampling::look(Time now, Time elapsed, Time running, std::uint64_t turns) {
  // Each sampled turn costs up to 3 microseconds, so this allows 0.3% of the running time and a
  // trifle of the rest. Elapsed time alone would make a thread seem calmer on a busy machine.
  const double allowed =
      (static_cast<double>(running) + 0.1 * static_cast<double>(elapsed)) / millisecond;
  const auto taken = static_cast<double>(turns);
  // A few turns say nothing, as their running time may not have been counted yet.
  const bool is_restless = taken > allowed + 4;
  affordable_turns_ = std::min(affordable_turns_ + allowed, turns_in_a_spell);

  if (const std::shared_ptr<Sampler> sampler = sampler_.lock()) {
    drain(is_restless ? spell_scale_ : 1);
    if (running > elapsed / 10) sampler->last_busy = now;
    if (affordable_turns_ == turns_in_a_spell && !is_restless) spell_scale_ = 1;
    affordable_turns_ = std::max(affordable_turns_ - taken, -turns_in_a_spell);
    const bool is_spent = is_restless && affordable_turns_ < 0;
    if (!is_spent && sampler->suits(context_.shared.pace.interval())) return;
    context_.shared.samplers.take_back(sampler);
    if (is_spent) {
      context_.recording.declare("sampled.os.sample:restless",
                                 "a thread switched so often that it was sampled only in spells");
    }
  }
  constexpr Time worth_sampling = 2 * millisecond;
  unsampled_ += running;
  const bool runs_at_a_stretch = !is_restless && running >= worth_sampling;
  if (affordable_turns_ < turns_in_a_spell && !runs_at_a_stretch) {
    skipped_turns_ += taken;
  } else if (unsampled_ >= worth_sampling && !refused_ && !runs_python_) {
    if (!runs_at_a_stretch) spell_scale_ = 1 + std::exchange(skipped_turns_, 0) / turns_in_a_spell;
    start(now);
  }
}

void Sampling::take_python_sample(Time now, Time running, const Frames& frames) {
  runs_python_ = !frames.empty();
  if (!runs_python_ || running <= 0) return;
  Recording& recording = context_.recording;
  recording.emit(
      stream_, now,
      domains::os::Sample{recording.stack(frames), static_cast<std::uint64_t>(running), false});
}

void Sampling::start(Time now) {
  Samplers& samplers = context_.shared.samplers;
  if (context_.is_narrow() || !samplers.ready()) return;
  unsampled_ = 0;
  sampler_ = samplers.lend(task_.id(), now, context_.shared.pace.interval());
  const int error = errno;
  if (!sampler_.expired()) {
    // The process may be gone by the time that its samples are walked.
    context_.code.read_if_old(task_);
  } else if (error == 0) {
    context_.recording.declare("sampled.os.sample:crowded",
                               "so many threads ran at once that they were sampled in turns");
  } else if (error != ESRCH) {
    refused_ = true;
    context_.recording.declare("unseen.os.sample",
                               fmt::format("a running thread could not be sampled ({})",
                                           std::generic_category().message(error)),
                               error == ENOMEM ? "raise the limit on locked memory (ulimit -l)"
                                               : "record as the process's own user, or as root");
  }
}

void Sampling::drain(double scale) {
  const std::shared_ptr<Sampler> sampler = sampler_.lock();
  if (!sampler) return;
  Recording& recording = context_.recording;
  const bool whole = sampler->drain([&](const Sampler::Sample& sample) {
    if (runs_python_ && !sample.is_fault) return;
    const std::uint32_t stack =
        recording.stack(walk_sample(task_, context_.code, sample.registers, sample.stack));
    const auto weight = static_cast<std::uint64_t>(static_cast<double>(sample.weight) * scale);
    if (sample.is_fault) {
      recording.emit(stream_, sample.time,
                     domains::os::Fault{stack, static_cast<std::uint32_t>(weight)});
    } else {
      recording.emit(stream_, sample.time, domains::os::Sample{stack, weight, sample.in_kernel});
    }
  });
  if (!whole) {
    recording.declare("sampled.os.sample:late",
                      "the watcher was held up, and missed some samples of running threads");
  }
}

}  // namespace telltale::control::observe

// Decides when one thread is sampled, and records its samples.
//
// A sampler costs its thread a little at every switch, as its timer is stopped and started. So one
// that switches very often is sampled only in spells, and whenever it runs for long at a stretch.
#pragma once

#include <memory>

#include "control/observe/context.hpp"

namespace telltale::control::observe {

class Sampling {
 public:
  Sampling(Context& context, const Task& task, Recording::Stream& stream)
      : context_(context), task_(task), stream_(stream) {}
  Sampling(const Sampling&) = delete;
  Sampling& operator=(const Sampling&) = delete;
  ~Sampling();

  /// In the `elapsed` before `now`, the thread ran so long, in so many turns.
  void look(Time now, Time elapsed, Time running, std::uint64_t turns);
  /// Python's frames are not on the machine's stack, so they are read at each look that finds the
  /// thread running. Those samples then take the place of the kernel's.
  void take_python_sample(Time now, Time running, const Frames& frames);
  /// Each sample stands for `scale` times its own weight.
  void drain(double scale = 1);

 private:
  static constexpr double turns_in_a_spell = 1000;

  void start(Time now);

  Context& context_;
  const Task& task_;
  Recording::Stream& stream_;
  std::weak_ptr<Sampler> sampler_;
  Time unsampled_ = 0;  ///< Running time since it last had a sampler, or tried for one.
  double affordable_turns_ = turns_in_a_spell;
  double skipped_turns_ = 0;  ///< Since the last spell.
  double spell_scale_ = 1;
  bool refused_ = false;
  bool runs_python_ = false;
};

}  // namespace telltale::control::observe

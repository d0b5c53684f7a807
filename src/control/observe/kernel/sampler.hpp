// Samples of running threads and of their page faults, from perf_event_open.
//
// Each sampler serves one thread, and is opened only once that thread has run for a while. Events
// that children inherit would be simpler, but would tax every fork and every switch.
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include "control/observe/kernel/files.hpp"
#include "control/observe/stacks/registers.hpp"

namespace telltale::control::observe {

class Sampler {
 public:
  struct Sample {
    Time time = 0;
    bool is_fault = false;
    bool in_kernel = false;
    std::uint64_t weight = 0;  ///< Nanoseconds, or faults.
    Registers registers;
    std::span<const std::byte> stack;  ///< From the stack pointer up.
  };

  /// It takes samples as often as its buffer can bear when it is drained each `interval`.
  Sampler(pid_t thread, Time interval, bool in_kernel_too);
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  ~Sampler();

  /// The `errno` of a failure to open it, or 0.
  [[nodiscard]] int error() const { return error_; }
  [[nodiscard]] bool suits(Time interval) const;
  /// False if samples were lost.
  bool drain(const std::function<void(const Sample&)>& take);

  Time opened = 0;
  Time last_busy = 0;

 private:
  Time period_;
  std::uint64_t faults_per_sample_;
  Descriptor clock_;
  Descriptor faults_;
  std::uint64_t faults_id_ = 0;
  void* mapping_ = nullptr;
  int error_ = 0;
};

/// Shares a few samplers among the threads that run most. Their buffers count as the user's locked
/// memory, of which the host may need some too.
class Samplers {
 public:
  Samplers();

  /// Why none can be had, or 0.
  [[nodiscard]] int refusal() const { return refusal_; }
  [[nodiscard]] bool see_kernel() const { return see_kernel_; }
  /// False for a few milliseconds after the first call.
  bool ready();
  /// Empty if none is free, or with `errno` set if this thread may not be sampled. The sampler may
  /// be taken back at any later call.
  std::weak_ptr<Sampler> lend(pid_t thread, Time now, Time interval);
  void take_back(const std::shared_ptr<Sampler>& sampler) { std::erase(lent_, sampler); }

 private:
  bool free_one(Time now);

  int refusal_;
  bool see_kernel_;
  std::size_t most_ = 32;
  /// The kernel pauses whoever opens a machine's first event. This one is opened aside, and kept.
  std::future<Descriptor> first_event_;
  std::vector<std::shared_ptr<Sampler>> lent_;
};

}  // namespace telltale::control::observe

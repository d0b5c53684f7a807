// What the probes share. Like the recorder, it needs only libc and never allocates.
#pragma once

#include <cstdint>
#include <string_view>

#include "telltale/telltale.h"

#define TELLTALE_PROBE_EXPORT extern "C" __attribute__((visibility("default")))
#define TELLTALE_PROBE_THREAD_LOCAL [[gnu::tls_model("initial-exec")]] constinit thread_local

namespace telltale::probe {

/// Sets the property by which `record` knows that the probe took hold.
void announce(const char* name);

/// For the probe of a language's runtime. Its event keeps a process with no collection in the
/// trace.
void announce_runtime(const char* name, std::string_view version);

/// The innermost frames that are kept of a runtime's own stack.
constexpr std::size_t deepest_stack = 64;
/// One such frame, in the form that reports take apart again: `parse (app.py:12)`.
std::uint32_t frame_symbol(std::string_view function, std::string_view file, int line);

/// A whole number from the environment.
std::int64_t setting(const char* variable, std::int64_t otherwise);

/// Emits gc.resident, and returns the size; 0 if it is not known or not being recorded.
std::uint64_t report_resident();

/// Lets a probe time calls by the cycle counter and pay for nanoseconds only when one matters.
class TickClock {
 public:
  struct Reading {
    std::uint64_t ticks = 0;
    std::int64_t time = 0;
    double tick_length = 0;
    bool settled = false;  ///< The clock has run long enough for `tick_length` to be kept.

    [[nodiscard]] std::int64_t time_at(std::uint64_t earlier) const {
      const auto ago = static_cast<double>(static_cast<std::int64_t>(ticks - earlier));
      return time - static_cast<std::int64_t>(ago * tick_length);
    }
    [[nodiscard]] std::uint64_t ticks_in(std::int64_t nanoseconds) const {
      return static_cast<std::uint64_t>(static_cast<double>(nanoseconds) / tick_length);
    }
  };

  static std::uint64_t ticks() { return telltale_read_counter(); }
  void start() { origin_ = sample(); }
  [[nodiscard]] Reading read() const;

 private:
  static Reading sample();
  Reading origin_;
};

/// Chooses the allocations that get a stack: each with probability size / interval, independently,
/// so no pattern in the program can hide a site. One that is chosen stands for max(size, interval)
/// bytes.
class StackSampler {
 public:
  /// From TELLTALE_STACK_INTERVAL: bytes, 0 for every stack, or -1 for none.
  void configure();
  [[nodiscard]] std::int64_t interval() const { return interval_; }
  [[nodiscard]] bool wants_any() const { return interval_ >= 0; }

  /// `random` is the caller's own state, of any value.
  [[nodiscard]] bool wants(std::uint64_t& random, std::uint64_t size) const {
    random = random * 6364136223846793005U + 1442695040888963407U;
    return interval_ == 0 ||
           (interval_ > 0 && ((random >> 32) * static_cast<std::uint64_t>(interval_) >> 32) < size);
  }

 private:
  std::int64_t interval_ = -1;
};

}  // namespace telltale::probe

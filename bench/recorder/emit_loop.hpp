// What the emitting programs share. Each prints its figures as lines of `name value`.
#pragma once

#include <sys/resource.h>

#include <fstream>

#include "measure.hpp"
#include "workload.hpp"

namespace telltale::bench {

inline void report(const char* name, double value) { std::printf("%s %.6f\n", name, value); }

template <WorkloadShape Chosen, class Sink>
[[gnu::noinline]] double emit_loop_of(std::size_t events, Sink sink) {
  const double start = seconds_of(CLOCK_THREAD_CPUTIME_ID);
  Workload workload;
  for (std::size_t i = 0; i < events; i += Chosen == WorkloadShape::spans ? spans_in_tree : 1) {
    if constexpr (Chosen == WorkloadShape::single) workload.next_allocation(sink);
    if constexpr (Chosen == WorkloadShape::spans) recurse(sink, 1);
    if constexpr (Chosen == WorkloadShape::mixed) workload.next_mixed(sink);
    if constexpr (Chosen == WorkloadShape::heavy) workload.next_heavy(sink);
  }
  return (seconds_of(CLOCK_THREAD_CPUTIME_ID) - start) * 1e9 / static_cast<double>(events);
}

/// Returns the calling thread's CPU time, in nanoseconds an event. Spans come in whole trees.
template <class Sink>
double emit_loop(std::size_t events, Sink sink, WorkloadShape shape = WorkloadShape::single) {
  if (shape == WorkloadShape::single) return emit_loop_of<WorkloadShape::single>(events, sink);
  if constexpr (requires { &Sink::free; }) {
    if (shape == WorkloadShape::spans) return emit_loop_of<WorkloadShape::spans>(events, sink);
    if (shape == WorkloadShape::mixed) return emit_loop_of<WorkloadShape::mixed>(events, sink);
  }
  if constexpr (requires { &Sink::roots; }) {
    if (shape == WorkloadShape::heavy) return emit_loop_of<WorkloadShape::heavy>(events, sink);
  }
  throw std::invalid_argument("this sink cannot take that shape");
}

/// Reports the CPU time of all threads in `work` and of the children that it reaped, such as the
/// recorder's helper; and the process's peak memory.
inline void report_totals(std::size_t events, auto&& work) {
  const double own = seconds_in(CLOCK_PROCESS_CPUTIME_ID, work);
  rusage children{};
  getrusage(RUSAGE_CHILDREN, &children);
  report("all_ns", (own + cpu_seconds_of(children)) * 1e9 / static_cast<double>(events));
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (double kilobytes = 0; word == "VmHWM:" && status >> kilobytes)
      report("peak_mb", kilobytes / 1024);
  }
}

}  // namespace telltale::bench

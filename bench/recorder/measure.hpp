// Clocks, medians, and the table of figures.
#pragma once

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <string>
#include <vector>

#include "telltale/telltale.h"

namespace telltale::bench {

inline double seconds_of(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

inline double seconds_in(clockid_t clock, auto&& work) {
  const double start = seconds_of(clock);
  work();
  return seconds_of(clock) - start;
}

inline double cpu_seconds_of(const rusage& used) {
  return static_cast<double>(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
         1e-6 * static_cast<double>(used.ru_utime.tv_usec + used.ru_stime.tv_usec);
}

inline double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return (samples[samples.size() / 2] + samples[(samples.size() - 1) / 2]) / 2;
}

inline double median_of(int runs, auto&& measure) {
  std::vector<double> samples(static_cast<std::size_t>(runs));
  std::ranges::generate(samples, measure);
  return median(samples);
}

inline double nanoseconds_each(long count, auto work) {
  return 1e9 / static_cast<double>(count) * seconds_in(CLOCK_THREAD_CPUTIME_ID, [&] {
           for (long i = 0; i < count; ++i) work(i);
         });
}

/// The least that a timed event can cost: a read of the clock, and a store to memory in the cache.
inline double floor_nanoseconds(long count) {
  static std::array<std::array<std::uint64_t, 3>, 2048> rows;
  return nanoseconds_each(count, [](long i) {
    const auto number = static_cast<std::uint64_t>(i);
    rows[number % rows.size()] = {telltale_read_counter(), number, number};
    asm volatile("" : : "r"(rows.data()) : "memory");
  });
}

inline void show(const std::string& what, double value, const char* unit) {
  std::printf("  %-52s %9.2f %s\n", what.c_str(), value, unit);
}

enum class Bound : std::uint8_t { at_most, at_least };

inline void show(const std::string& what, double value, const char* unit, Bound bound,
                 double target) {
  const bool met = bound == Bound::at_most ? value <= target : value >= target;
  std::printf("  %-52s %9.2f %-14s target %s %.3g: %s\n", what.c_str(), value, unit,
              bound == Bound::at_most ? "<=" : ">=", target, met ? "met" : "MISSED");
}

/// Also in floors an event, which hold from machine to machine. Targets are for a floor of 14 ns.
inline void show_rate(const std::string& what, double millions, double target) {
  const double floor = median_of(5, [] { return floor_nanoseconds(1'000'000); });
  show(what, millions, "M events/CPU-s", Bound::at_least, target);
  show("  an event", 1000 / millions / floor, "floors", Bound::at_most, 1000 / target / 14);
}

}  // namespace telltale::bench

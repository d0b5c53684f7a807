// What the kernel has counted for the calling thread: it tells working from waiting.
#pragma once

#include <sys/resource.h>

#include <cerrno>
#include <cstdint>
#include <ctime>

#include "telltale/telltale.h"

namespace telltale::probe {

struct ThreadUsage {
  std::int64_t time = 0;
  std::int64_t cpu = 0;
  long waits = 0;
  long preemptions = 0;

  /// Two system calls.
  static ThreadUsage read() {
    const int saved_errno = errno;
    rusage counts{};
    timespec used{};
    getrusage(RUSAGE_THREAD, &counts);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    errno = saved_errno;
    return {telltale_now(), used.tv_sec * 1'000'000'000 + used.tv_nsec, counts.ru_nvcsw,
            counts.ru_nivcsw};
  }
};

}  // namespace telltale::probe

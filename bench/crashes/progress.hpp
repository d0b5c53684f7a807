// How many emits of each writer have returned, in a file that outlives the host.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>

constexpr std::uint32_t writer_count = 3;

struct alignas(64) Progress {
  std::atomic<std::uint64_t> returned;
};
using AllProgress = std::array<Progress, writer_count>;

inline AllProgress& map_progress() {
  const int file = open("progress", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (ftruncate(file, sizeof(AllProgress)) != 0) std::abort();
  return *static_cast<AllProgress*>(
      mmap(nullptr, sizeof(AllProgress), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
}

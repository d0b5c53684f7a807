#include "guest/format/kernels.hpp"

#include <array>
#include <atomic>

#if defined(__x86_64__)
#include <cpuid.h>

#include "guest/format/kernels_avx2.hpp"
#include "guest/format/kernels_avx512.hpp"
#endif

namespace telltale::format {
namespace {

#if defined(__x86_64__)

constexpr std::array all_kernels{&portable_kernels, &avx2_kernels, &avx512_kernels};

// Not __builtin_cpu_supports: that needs libgcc, which a host in another language may not link.
std::size_t count_usable_kernels() {
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  if (__get_cpuid(1, &eax, &ebx, &ecx, &edx) == 0 ||
      !has(ecx, bit_OSXSAVE | bit_AVX | bit_POPCNT) ||
      __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) == 0) {
    return 1;
  }
  constexpr unsigned ymm_state = 0x06;
  constexpr unsigned zmm_state = 0xe0;
  unsigned saved_state = 0;  // The registers that the kernel preserves.
  asm volatile("xgetbv" : "=a"(saved_state), "=d"(edx) : "c"(0));
  if (!has(saved_state, ymm_state) || !has(ebx, bit_AVX2 | bit_BMI2)) return 1;
  const bool has_avx512 = has(saved_state, zmm_state) &&
                          has(ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL) &&
                          has(ecx, bit_AVX512VBMI | bit_AVX512VBMI2);
  return has_avx512 ? 3 : 2;
}

#else

constexpr std::array all_kernels{&portable_kernels};

std::size_t count_usable_kernels() { return 1; }

#endif

}  // namespace

std::span<const Kernels* const> usable_kernels() {
  // Relaxed: threads that race here all store the same number, and it publishes nothing.
  static constinit std::atomic<std::size_t> known{0};
  std::size_t count = known.load(std::memory_order_relaxed);
  if (count == 0) {
    count = count_usable_kernels();
    known.store(count, std::memory_order_relaxed);
  }
  return {all_kernels.data(), count};
}

}  // namespace telltale::format

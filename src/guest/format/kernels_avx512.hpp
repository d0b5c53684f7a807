// Only on x86-64. The set needs VBMI2, which leaves out the first processors with AVX-512: those
// lower their clock for it, and the host would pay.
#pragma once

#include "guest/format/kernels.hpp"

#define TELLTALE_AVX512 \
  [[gnu::target("avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi,avx512vbmi2,bmi2,popcnt")]]

namespace telltale::format {

extern const Kernels avx512_kernels;

namespace avx512 {

TELLTALE_AVX512 void put_groups(Packing& packing, std::span<const std::uint64_t> values);
TELLTALE_AVX512 void take_groups(Unpacking& unpacking, std::span<std::uint64_t> values);

}  // namespace avx512
}  // namespace telltale::format

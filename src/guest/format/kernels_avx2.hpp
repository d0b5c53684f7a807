// Only on x86-64.
#pragma once

#include "guest/format/kernels.hpp"

#define TELLTALE_AVX2 [[gnu::target("avx2,bmi2,popcnt")]]

namespace telltale::format {

extern const Kernels avx2_kernels;

namespace avx2 {

TELLTALE_AVX2 void put_groups(Packing& packing, std::span<const std::uint64_t> values);
TELLTALE_AVX2 void take_groups(Unpacking& unpacking, std::span<std::uint64_t> values);

}  // namespace avx2
}  // namespace telltale::format

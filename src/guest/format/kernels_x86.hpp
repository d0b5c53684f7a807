// The vector kernels of x86-64. Use them only through `usable_kernels`.
#pragma once

#include "guest/format/kernels.hpp"

namespace telltale::format {

extern const Kernels avx2_kernels;    ///< Needs AVX2 and BMI2.
extern const Kernels avx512_kernels;  ///< Needs those, and AVX-512 F, BW and VBMI.

}  // namespace telltale::format

#pragma once

#include "guest/format/kernels.hpp"

namespace telltale::format {

/// Only on x86-64.
extern const Kernels avx2_kernels;

}  // namespace telltale::format

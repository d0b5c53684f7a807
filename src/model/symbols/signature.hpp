// Reads from a function's types whether it hands back raw memory.
#pragma once

#include <elfutils/libdw.h>

#include "model/symbols/frame.hpp"

namespace telltale::model {

/// `function` is a subprogram or an inlined copy of one.
Yield yield_of(Dwarf_Die function);

}  // namespace telltale::model

// The Python stack of the calling thread, which holds the GIL.
#pragma once

#include <cstdint>

namespace telltale::probe::python {

/// False, with an exception set, if there is no memory.
bool prepare_for_stacks();
/// 0 if no Python code is running.
std::uint32_t current_stack();

}  // namespace telltale::probe::python

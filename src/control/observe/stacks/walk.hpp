// Walks a thread's stack by its code's unwind tables, and by frame pointers where there are none.
//
// Only addresses of code leave here: a word of the stack that points anywhere else ends the walk.
#pragma once

#include <span>

#include "control/observe/kernel/task.hpp"
#include "control/observe/stacks/code_map.hpp"
#include "control/observe/stacks/registers.hpp"

namespace telltale::control::observe {

/// Reads the thread's memory, so the result is sound only if it has not run meanwhile.
Frames walk_blocked(const Task& task, CodeMap& code, const Entry& entry);
/// `stack` is a copy of the memory from the stack pointer up.
Frames walk_sample(const Task& task, CodeMap& code, const Registers& registers,
                   std::span<const std::byte> stack);

}  // namespace telltale::control::observe

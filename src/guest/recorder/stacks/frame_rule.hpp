// How to get from a stack frame to its caller's, read from a module's .eh_frame.
//
// The usual unwinders will not do in a guest: glibc's backtrace loads libgcc_s and allocates, and
// libunwind is another library and takes locks. A walk needs only three registers, so this reads
// only what bears on those, into one word that can be cached.
#pragma once

#include <cstdint>

#include "guest/format/bytes.hpp"
#include "guest/recorder/stacks/unwind_index.hpp"

namespace telltale::recorder {

/// The frame's base (DWARF's CFA) is the caller's stack pointer. Offsets are in 8-byte words.
struct FrameRule {
  std::int64_t base_offset : 22 = 0;    ///< From the stack pointer or the frame pointer.
  std::int64_t return_offset : 20 = 0;  ///< From the base; 0 if the walk ends here.
  std::int64_t fp_offset : 20 = 0;      ///< From the base; 0 if the frame pointer is unchanged.
  std::uint64_t base_is_fp : 2 = 0;
};

/// `pc` is inside a call instruction.
FrameRule find_frame_rule(const UnwindIndex& index, std::uintptr_t pc);

/// Writes an entry, counted from its start, for each function in an .eh_frame. Returns how many.
std::size_t list_frame_records(format::Bytes section, UnwindIndex::Entry* entries);

}  // namespace telltale::recorder

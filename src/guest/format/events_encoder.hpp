// Turns a chunk's rows into an events block. The body is a series of columns:
//
//   order   each event's run; absent if there is only one run
//   ticks   the stamps of all events stamped in ticks, in stream order
//   then for each run: its stamps if given, its durations if a span, and each field
//
// A string, bytes or array field is three columns: which rows repeat an earlier value, the lengths
// of the other values, and their data.
#pragma once

#include "guest/format/block.hpp"
#include "guest/format/events_head.hpp"
#include "guest/format/kernels.hpp"

namespace telltale::format {

/// Scratch bytes for encoding up to `row_bytes` of rows. Only what is needed gets touched.
std::size_t encoder_scratch_size(std::size_t row_bytes);

struct Encoded {
  Bytes block;  ///< Inside the scratch memory, at any alignment. Empty if that is too small.
  std::uint64_t count = 0;
};

/// `rows` is at most a chunk, or one larger row, and may be empty. It may be garbage: encoding
/// stops before the first row that does not agree with its layout, and reads nothing outside
/// `rows`. `scratch` is 64-byte aligned and its contents do not matter. Uses little stack, since
/// this may run on a signal stack.
Encoded encode_events(std::uint64_t recording, const StreamState& state, Bytes rows,
                      const Layouts& layouts, Buffer scratch,
                      const Kernels& kernels = best_kernels());

}  // namespace telltale::format

// Adds recordings to a trace without rewriting it. Blocks may come in any order, so this needs only
// to keep the trace's index within reach.
#pragma once

#include <string>
#include <string_view>

namespace telltale::control {

// Both create `to` if there is none. They throw, and leave it as it was, if it cannot be written.

/// `blocks` are whole, and end with a close block.
void append_blocks(std::string_view blocks, const std::string& to);
/// `from` is a trace with no index, as an observer writes it.
void append_trace(const std::string& from, const std::string& to);

}  // namespace telltale::control

// A thread of the recorder's may have a descriptor table of its own. Nothing that the host closes,
// opens or duplicates then touches that thread's files, nor the other way round.
#pragma once

#include <cstdint>
#include <span>

namespace telltale::ring {

enum class DescriptorTable : std::uint8_t { hosts, own };

DescriptorTable this_threads_table();

/// Moves the calling thread to a table that holds only `kept`, under the same numbers; negative
/// ones are passed over. False, with nothing changed, if the kernel cannot (before Linux 5.9).
bool take_own_table(std::span<int> kept);

/// For a thread with its own table to call last: the kernel would close these files, and so free
/// their locks, only after whoever joins the thread has gone on.
void close_own_table();

}  // namespace telltale::ring

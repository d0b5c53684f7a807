// Letting go of what a helper inherits from its host.
#pragma once

#include <span>

namespace telltale::watcher {

/// Otherwise it would keep the host's pipes from ending and its deleted files on the disk. Negative
/// numbers in `kept` are passed over.
void close_all_but(std::span<int> kept);

/// Gives up shared mappings, and most of the private memory, of which it would otherwise come to
/// hold a second copy. From then on only its own stack, thread-locals and mappings, and the C
/// library's data, may be used. It does nothing without /proc.
void shed_memory();

}  // namespace telltale::watcher

// Where ring files live.
#pragma once

#include "guest/os/system.hpp"

namespace telltale::ring {

constexpr std::string_view ring_suffix = ".ring";

/// Anyone can plant a name in shared memory, so the user's folder there is opened only if it is a
/// real folder, the user's own, and closed to others. A folder that the user chose is trusted.
Descriptor open_ring_folder(const char* path, bool create);

/// Folds the dead rings in `folder` until `budget` nanoseconds have passed.
void fold_dead_rings(const char* folder, std::int64_t budget);

}  // namespace telltale::ring

// Finds the files of a rotated log. A JVM reuses the suffixes of NAME.0, NAME.1 and so on, and when
// it starts it moves an earlier run's log among them. So only the content tells which follows
// which.
#pragma once

#include <vector>

#include "formats/common/input/file.hpp"

namespace telltale::import::jvm {

/// `file`, and those beside it that lead up to it or on from it without a break. Oldest first.
std::vector<File> rotated_set(const File& file);

}  // namespace telltale::import::jvm

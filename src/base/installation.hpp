// Where the tool's own files are. A build folder has the same layout as an installed copy.
#pragma once

#include <string>

namespace telltale {
inline namespace base {

/// lib/telltale, found from the running executable: it holds the probes and DuckDB.
std::string private_folder();

}  // namespace base
}  // namespace telltale

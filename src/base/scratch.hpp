// Temporary files, removed when the tool exits or is interrupted.
#pragma once

#include <string>
#include <string_view>

namespace telltale {
inline namespace base {

/// A private folder under $TMPDIR, made on first use. Put only files in it, no folders.
const std::string& scratch_folder();

/// A path in that folder that has not been given out before.
std::string scratch_path(std::string_view suffix = {});

}  // namespace base
}  // namespace telltale

#pragma once

#include <string>

namespace telltale::control {

/// Replaces %r, %h, %p and %% as TELLTALE_FILE does, and makes the folder of a name that has any.
/// Where a launcher has started many of `record` with one plain name, it becomes NAME.RANK.tell.
std::string own_output_name(const std::string& pattern);

}  // namespace telltale::control

// Which frames say nothing of who wanted memory. docs/stacks.md gives the rules to users.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/symbols/frame.hpp"

namespace telltale::model {

/// The user's say. Each is a glob for a function's name, its source file or its module.
struct SiteRules {
  std::vector<std::string> skip = {};  ///< Never a site.
  std::vector<std::string> keep = {};  ///< Never passed over, even if `skip` matches too.

  /// Adds the comma-separated lists in TELLTALE_SITE_SKIP and TELLTALE_SITE_KEEP.
  void add_environment();
  /// Nothing if no glob matches.
  [[nodiscard]] std::optional<bool> skips(const Frame& frame) const;
};

bool is_library_source(std::string_view path);
bool is_library_code(const Frame& frame);

/// How many functions must call this one for it to count as a thin wrapper of an allocator: the
/// weaker its own evidence, the more. Nothing if it cannot be one.
std::optional<std::size_t> callers_to_be_wrapper(const Frame& frame);

}  // namespace telltale::model

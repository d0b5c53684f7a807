#pragma once

#include "base/output.hpp"
#include "base/units.hpp"
#include "telltale/reader.hpp"

namespace telltale::cli {

/// For commands whose results would not show that events are missing.
inline void warn_of_losses(const trace::Reader& reader) {
  if (reader.totals().lost == 0) return;
  warn(fmt::format("{} lost; the SQL table 'gaps' says when",
                   format_count(reader.totals().lost, "event")));
}

}  // namespace telltale::cli

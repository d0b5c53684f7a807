// Trouble that the tender meets. The watcher has no standard error, and may not add to the host's
// catalogue, so it leaves a mark in the ring's header. From there it reaches the trace, snapshots,
// followers and, when the host next looks, the host's standard error.
#pragma once

#include "guest/format/catalogue_builder.hpp"
#include "guest/ring/layout.hpp"

namespace telltale::ring {

using Message = Text<512>;

/// True only the first time.
bool raise_notice(const Ring& ring, Notice notice, int error = 0);
/// Empty unless it has been raised.
Message text_of(const Ring& ring, Notice notice);

void note_unreached(Header& parents, std::int64_t pid, std::string_view name, int error);
Message unreached_text(std::int64_t pid, std::string_view name, int error);

/// Adds a warning for each notice and each process that was not reached.
void add_notices(const Ring& ring, format::CatalogueBuilder& catalogue);

}  // namespace telltale::ring

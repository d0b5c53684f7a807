#pragma once

namespace telltale::recorder {

/// Emits a `telltale.meter` event for each open meter, or only for those that have changed. Guest.
void write_meters(bool unchanged_too);
/// For a forked child, whose meters start from nothing.
void clear_meters();

}  // namespace telltale::recorder

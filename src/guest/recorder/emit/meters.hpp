#pragma once

namespace telltale::recorder {

/// Emits a `telltale.meter` event for each open meter, or only for those that have changed. Guest.
void write_meters(bool unchanged_too);
/// Gives a new recording's ring the figures of the meters that are open. Guest.
void carry_meters_in();
/// For a forked child, whose meters start from nothing.
void clear_meters();

}  // namespace telltale::recorder

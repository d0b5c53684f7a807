// Applies a process's clock correction to what has been decoded.
#pragma once

#include <span>

#include "telltale/reader.hpp"

namespace telltale::trace {

/// `durations` is null, or has one for each time.
void correct(const Correction& correction, std::span<Time> times, Time* durations);
/// The earliest recorded time that is corrected to `corrected` or later.
Time as_recorded(const Correction& correction, Time corrected);

}  // namespace telltale::trace

// Sampling rates, duration thresholds and snapshot triggers. They are given by pattern, so they
// also reach types that register later.
#pragma once

#include <cstdint>

namespace telltale::recorder {

/// Works out one type's settings, and records a change in the catalogue. Guest.
void apply_settings(std::uint32_t id);
/// TELLTALE_SAMPLE, TELLTALE_THRESHOLD, TELLTALE_TRIGGER and TELLTALE_TRIGGER_INTERVAL.
void read_setting_variables();
std::int64_t trigger_interval();

}  // namespace telltale::recorder

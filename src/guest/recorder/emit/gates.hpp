// Deciding each gate from the rules, the settings and the state of the recording.
#pragma once

#include "guest/recorder/catalogue/types.hpp"

namespace telltale::recorder {

/// Call after changing anything that gates depend on. Guests.
void refresh_gate(std::uint32_t id);
void refresh_gates();

/// Every gate sends its events through the library, until `refresh_gates`.
void unsettle_gates(ring::Gates& gates);
/// The gate as it will be once it is settled.
std::uint32_t settled_gate(std::uint32_t id);

/// Warns of each pattern in `rules` that names none of the types that were used.
void warn_of_unmatched(std::string_view rules);

}  // namespace telltale::recorder

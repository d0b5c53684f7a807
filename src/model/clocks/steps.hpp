#pragma once

#include "model/clocks/clocks.hpp"
#include "model/messages/traffic.hpp"

namespace telltale::model {

/// Moves clocks forward at the arrivals that `corrections`, which have no steps yet, leave early.
void add_steps(const Clocks& clocks, const Traffic& traffic,
               std::vector<trace::Correction>& corrections, Cores cores);

}  // namespace telltale::model

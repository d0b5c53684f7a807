// Solves "no link's quickest crossing takes less than no time" for each clock's offset.
#pragma once

#include "model/clocks/links.hpp"

namespace telltale::model {

/// Sets `offset` in each correction, whose `drift` and `origin` are given, so that nothing arrives
/// more than `tolerance` early. False if that cannot be done.
///
/// Of the offsets that would do, it takes the middle one, which is right if crossings take as long
/// one way as the other. But a clock that needs no correction gets none.
bool find_offsets(std::span<const Link> links, std::span<const ClockId> roots, double tolerance,
                  std::span<trace::Correction> corrections);

}  // namespace telltale::model

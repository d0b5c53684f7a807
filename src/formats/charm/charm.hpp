// Charm++'s two trace formats.
#pragma once

#include "formats/common/import.hpp"

namespace telltale::import::charm {

extern const Format tracecore_format;
extern const Format projections_format;

}  // namespace telltale::import::charm

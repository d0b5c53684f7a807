// Charm++'s two trace formats.
#pragma once

#include "import/import.hpp"

namespace telltale::import::charm {

extern const Format tracecore_format;
extern const Format projections_format;

}  // namespace telltale::import::charm

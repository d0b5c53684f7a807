// Text traces of allocations, stores and deaths. docs/gc-traces.md describes what each becomes.
#pragma once

#include "formats/common/import.hpp"

namespace telltale::import::gctrace {

extern const Format mmtk_format;
extern const Format garcosim_format;
extern const Format et1_format;
extern const Format et3_format;

}  // namespace telltale::import::gctrace

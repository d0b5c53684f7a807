// Telemetry of the Memory Pool System.
#pragma once

#include "formats/common/import.hpp"

namespace telltale::import::mps {

extern const Format binary_format;
extern const Format text_format;

}  // namespace telltale::import::mps

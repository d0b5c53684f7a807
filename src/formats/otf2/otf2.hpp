#pragma once

#include "formats/common/import.hpp"

namespace telltale::import::otf2 {

extern const Format archive_format;

}  // namespace telltale::import::otf2

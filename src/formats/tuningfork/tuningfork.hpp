// TuningFork feeds, from Jikes RVM or the stand-alone Java library.
#pragma once

#include "formats/common/import.hpp"

namespace telltale::import::tuningfork {

extern const Format feed_format;

}  // namespace telltale::import::tuningfork

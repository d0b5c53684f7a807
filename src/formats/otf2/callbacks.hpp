// Hands each kind of record from libotf2 to a Location.
#pragma once

#include "formats/otf2/library.hpp"

namespace telltale::import::otf2 {

/// They take a Location as their user data.
void set_callbacks(OTF2_EvtReaderCallbacks* callbacks);

}  // namespace telltale::import::otf2

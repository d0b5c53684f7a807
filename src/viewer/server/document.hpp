// The HTML around the viewer's script.
#pragma once

#include <string>

#include "viewer/server/reading.hpp"

namespace telltale::view {

std::string served_document();

/// The same page with the answers to its questions inside it, in under 2 MB.
std::string report_document(Opening& opening);

}  // namespace telltale::view

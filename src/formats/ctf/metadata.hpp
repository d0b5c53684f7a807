// The text that describes a CTF 1.8 trace. ctf.cpp writes the bytes that it describes: all
// little-endian, and aligned to nothing more than a byte.
#pragma once

#include <string>

#include "telltale/reader.hpp"

namespace telltale::exports::ctf {

/// Then each address is followed by its label.
bool has_labels(const trace::Reader& reader);

/// A stamp is nanoseconds since `origin`, a time of the reader's.
std::string metadata(const trace::Reader& reader, trace::Time origin);

}  // namespace telltale::exports::ctf

#pragma once

#include <optional>
#include <string>

#include "telltale/reader.hpp"

namespace telltale::exports {

/// A value in words: an address or bytes in hex, an array as "[1, 2]", an enumerator by its name.
/// Nothing for a stack, or for the symbol 0.
std::optional<std::string> field_text(const trace::Reader& reader, const trace::Event& event,
                                      std::size_t index);

}  // namespace telltale::exports

// libotf2 does not notice that a file is cut short: it goes on decoding whatever its buffer held
// before, without end. So each file's end is looked at first, and the library told where to stop.
#pragma once

#include <cstdint>
#include <filesystem>

namespace telltale::import::otf2 {

/// Whether the file is there, and lacks the mark that ends one.
bool is_cut_short(const std::filesystem::path& file);
/// How many whole events a location's file holds.
std::uint64_t count_events(const std::filesystem::path& file, std::uint64_t chunk_size);

}  // namespace telltale::import::otf2

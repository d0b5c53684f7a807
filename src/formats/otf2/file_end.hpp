// libotf2 does not notice that a file is cut short: it goes on decoding whatever its buffer held
// before, without end. So each file's last chunk is looked at first, and the library told where to
// stop. Like the library, this ignores whatever follows the mark that ends a file.
#pragma once

#include <cstdint>
#include <filesystem>

namespace telltale::import::otf2 {

struct EventFile {
  std::uint64_t events = 0;  ///< Those that are whole.
  bool cut_short = false;
};

// A file that is not there is not cut short.
EventFile inspect_events(const std::filesystem::path& file, std::uint64_t chunk_size);
bool definitions_are_cut(const std::filesystem::path& file, std::uint64_t chunk_size);

}  // namespace telltale::import::otf2

// Finds the record of .eh_frame that describes an address.
#pragma once

#include <cstdint>
#include <span>

namespace telltale::recorder {

struct UnwindIndex {
  /// As in .eh_frame_hdr. Both count from `base`.
  struct Entry {
    std::int32_t function;
    std::int32_t record;
  };

  const std::uint8_t* base = nullptr;
  std::span<const Entry> entries = {};  ///< Sorted by function.

  /// From a module's .eh_frame_hdr. Empty for null, or for encodings that no linker writes.
  static UnwindIndex of_header(const void* header);
  /// For an executable with no such header, which is how gcc links a static one. The first call
  /// reads the file's section headers and builds the index. Guest.
  static UnwindIndex of_executable(std::uintptr_t bias);
};

}  // namespace telltale::recorder

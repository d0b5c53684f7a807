// One call in a stack, with its name.
#pragma once

#include <cstdint>
#include <string>

namespace telltale::model {

/// What debug information says of the memory that a function hands back.
enum class Yield : std::uint8_t {
  unknown,     ///< There is no debug information.
  raw_memory,  ///< It is given a size and returns `void*` or a pointer to bytes.
  maybe,       ///< It returns such a pointer, or sets one, but is not plainly told the size.
  other,       ///< It returns a typed object or no memory, so it knows what the memory is for.
};

struct Frame {
  /// A function's name; failing that `module+0xoffset`, or a bare address. For a frame that the
  /// runtime supplied, its text.
  std::string function;
  std::string file = {};  ///< Of the source; empty without debug information.
  int line = 0;
  std::string module = {};
  bool is_named = true;  ///< False if `function` is only an address.
  /// In a language's library, the C library or a memory manager, and so not the program's logic.
  bool is_library = false;
  Yield yield = Yield::unknown;
  std::uint64_t code_size = 0;  ///< Of the function or of this inlined copy; 0 if unknown.

  /// "parse (main.c:12)", "parse (libxml2.so.2)" or "libxml2.so.2+0x4f10".
  [[nodiscard]] std::string text() const;
};

}  // namespace telltale::model

// xxHash picks its instructions when it is compiled, so this file alone is built with -mavx2. It
// must use no inline function of another file: the linker might keep this copy for everyone.
#if defined(__x86_64__)

#include "guest/format/checksum_avx2.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace telltale::format {

std::uint64_t checksum_with_avx2(const void* bytes, std::size_t size, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes, size, seed);
}

}  // namespace telltale::format

#endif

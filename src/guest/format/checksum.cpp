#include "guest/format/checksum.hpp"

#include "guest/format/checksum_avx2.hpp"
#include "guest/format/kernels.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace telltale::format {

std::uint64_t checksum(Bytes bytes, std::uint64_t seed) {
#if defined(__x86_64__)
  constexpr std::size_t least_for_vectors = 241;
  if (bytes.size() >= least_for_vectors && &best_kernels() != &portable_kernels) {
    return checksum_with_avx2(bytes.data(), bytes.size(), seed);
  }
#endif
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace telltale::format

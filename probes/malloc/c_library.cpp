// The C library's allocation functions.
// clang-format off
#include "malloc/calls.hpp"
// clang-format on

#include <malloc.h>

#include <cerrno>
#include <cstdlib>

namespace telltale::probe {

TELLTALE_NEXT(c_family, malloc, void*(size_t))
TELLTALE_NEXT(c_family, calloc, void*(size_t, size_t))
TELLTALE_NEXT(c_family, realloc, void*(void*, size_t))
TELLTALE_NEXT(c_family, free, void(void*))
TELLTALE_NEXT(c_family, posix_memalign, int(void**, size_t, size_t))
TELLTALE_NEXT(c_family, aligned_alloc, void*(size_t, size_t))
TELLTALE_NEXT(c_family, memalign, void*(size_t, size_t))
TELLTALE_NEXT(c_family, valloc, void*(size_t))
TELLTALE_NEXT(c_family, pvalloc, void*(size_t))

TELLTALE_PROBE_EXPORT void* malloc(size_t size) noexcept {
  return allocate("malloc", measure_malloc, size, [=] { return next_malloc()(size); });
}

TELLTALE_PROBE_EXPORT void* calloc(size_t count, size_t size) noexcept {
  return allocate("calloc", measure_malloc, count * size,
                  [=] { return next_calloc()(count, size); });
}

TELLTALE_PROBE_EXPORT void* realloc(void* block, size_t size) noexcept {
  return reallocate("realloc", measure_malloc, block, size, size == 0,
                    [=] { return next_realloc()(block, size); });
}

TELLTALE_PROBE_EXPORT void* reallocarray(void* block, size_t count, size_t size) noexcept {
  const size_t bytes = product(count, size);
  return reallocate("reallocarray", measure_malloc, block, bytes, bytes == 0,
                    [=] { return next_realloc()(block, bytes); });
}

TELLTALE_PROBE_EXPORT int posix_memalign(void** result, size_t alignment, size_t size) noexcept {
  int error = 0;
  allocate("posix_memalign", measure_malloc, size, [&] {
    error = next_posix_memalign()(result, alignment, size);
    return error == 0 ? *result : nullptr;
  });
  return error;
}

TELLTALE_PROBE_EXPORT void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return allocate("aligned_alloc", measure_malloc, size,
                  [=] { return next_aligned_alloc()(alignment, size); });
}

TELLTALE_PROBE_EXPORT void* memalign(size_t alignment, size_t size) noexcept {
  return allocate("memalign", measure_malloc, size,
                  [=] { return next_memalign()(alignment, size); });
}

TELLTALE_PROBE_EXPORT void* valloc(size_t size) noexcept {
  return allocate("valloc", measure_malloc, size, [=] { return next_valloc()(size); });
}

TELLTALE_PROBE_EXPORT void* pvalloc(size_t size) noexcept {
  return allocate("pvalloc", measure_malloc, size, [=] { return next_pvalloc()(size); });
}

TELLTALE_PROBE_EXPORT void free(void* block) noexcept {
  release("free", measure_malloc, block, [=] { next_free()(block); });
}

TELLTALE_PROBE_EXPORT void free_sized(void* block, size_t /*size*/) noexcept {
  release("free", measure_malloc, block, [=] { next_free()(block); });
}

TELLTALE_PROBE_EXPORT void free_aligned_sized(void* block, size_t /*alignment*/,
                                              size_t /*size*/) noexcept {
  release("free", measure_malloc, block, [=] { next_free()(block); });
}

}  // namespace telltale::probe

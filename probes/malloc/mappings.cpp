// Anonymous memory that the program maps for itself. What an allocator maps holds its blocks, which
// are recorded already.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdarg>

#include "malloc/next.hpp"
#include "malloc/upkeep.hpp"
#include "telltale/heap.h"
#include "telltale/stack.h"

namespace telltale::probe {

TELLTALE_NEXT(c_family, mmap, void*(void*, size_t, int, int, int, off_t))
TELLTALE_NEXT(c_family, munmap, int(void*, size_t))
TELLTALE_NEXT(c_family, mremap, void*(void*, size_t, size_t, int, ...))
TELLTALE_NEXT(c_family, mprotect, int(void*, size_t, int))

namespace {

std::uint64_t whole_pages(size_t size) {
  const std::uint64_t page = getpagesize();
  return (size + page - 1) / page * page;
}

/// An allocator also maps in its constructor, its own threads and functions that are not wrapped.
/// This must not start the probe, which allocates: the program's own malloc may be holding its
/// lock.
[[gnu::always_inline]] inline bool is_programs_mapping() {
  return !this_thread.in_allocator && !is_manager_code(__builtin_return_address(0));
}

[[gnu::always_inline]] inline void* map(void* hint, size_t size, int protection, int flags,
                                        int file, off_t offset) {
  void* const start = next_mmap()(hint, size, protection, flags, file, offset);
  if (start == MAP_FAILED || !is_programs_mapping() || !telltale_heap_map_enabled()) return start;
  if ((flags & MAP_ANONYMOUS) != 0) {
    telltale_heap_map(start, whole_pages(size), protection != PROT_NONE, telltale_capture_stack(1));
  } else if ((flags & MAP_FIXED) != 0) {
    telltale_heap_unmap(start, whole_pages(size));
  }
  return start;
}

}  // namespace

TELLTALE_PROBE_EXPORT void* mmap(void* hint, size_t size, int protection, int flags, int file,
                                 off_t offset) noexcept {
  return map(hint, size, protection, flags, file, offset);
}

TELLTALE_PROBE_EXPORT void* mmap64(void* hint, size_t size, int protection, int flags, int file,
                                   off64_t offset) noexcept {
  return map(hint, size, protection, flags, file, offset);
}

TELLTALE_PROBE_EXPORT int munmap(void* start, size_t size) noexcept {
  const auto real = next_munmap();
  // Before the call, after which another thread may map the range. It fails if it is not aligned.
  const bool aligned = reinterpret_cast<std::uintptr_t>(start) % getpagesize() == 0;
  if (aligned && size != 0 && is_programs_mapping()) telltale_heap_unmap(start, whole_pages(size));
  return real(start, size);
}

TELLTALE_PROBE_EXPORT void* mremap(void* source, size_t source_size, size_t size, int flags,
                                   ...) noexcept {
  va_list rest;
  va_start(rest, flags);
  void* const wanted =
      (flags & (MREMAP_FIXED | MREMAP_DONTUNMAP)) != 0 ? va_arg(rest, void*) : nullptr;
  va_end(rest);
  void* const start = next_mremap()(source, source_size, size, flags, wanted);
  if (start != MAP_FAILED && is_programs_mapping()) {
    const size_t left = (flags & MREMAP_DONTUNMAP) != 0 ? 0 : source_size;
    telltale_heap_remap(source, whole_pages(left), start, whole_pages(size));
  }
  return start;
}

TELLTALE_PROBE_EXPORT int mprotect(void* start, size_t size, int protection) noexcept {
  const int result = next_mprotect()(start, size, protection);
  if (result == 0 && is_programs_mapping()) {
    telltale_heap_protect(start, whole_pages(size), protection != PROT_NONE);
  }
  return result;
}

}  // namespace telltale::probe

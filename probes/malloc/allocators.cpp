// The entry points that jemalloc, tcmalloc and mimalloc have beside the standard ones.
//
// All take at most six integers and pointers, which both architectures pass in registers, so each
// is passed on as six words: `a` is its first argument, `b` its second, and so on.
//
// A program may test for one of these by a weak reference, and find the probe's although it has no
// such allocator. Its calls are then served by malloc.
// clang-format off
#include "malloc/calls.hpp"
// clang-format on

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <cwchar>

namespace telltale::probe {

using Word = std::uintptr_t;
#define TELLTALE_WORDS Word a, Word b, Word c, Word d, Word e, Word f

TELLTALE_NEXT(jemalloc_family, sallocx, size_t(void*, int))
TELLTALE_NEXT(tcmalloc_family, tc_malloc_size, size_t(void*))
TELLTALE_NEXT(mimalloc_family, mi_usable_size, size_t(void*))

namespace {

size_t measure_jemalloc(void* block) { return next_sallocx()(block, 0); }
size_t measure_tcmalloc(void* block) { return next_tc_malloc_size()(block); }
size_t measure_mimalloc(void* block) { return next_mi_usable_size()(block); }

void* pointer(Word word) { return reinterpret_cast<void*>(word); }
size_t string_size(void* block) { return std::strlen(static_cast<char*>(block)) + 1; }
size_t wide_string_size(void* block) {
  return (std::wcslen(static_cast<wchar_t*>(block)) + 1) * sizeof(wchar_t);
}

void* cleared_block(size_t size, size_t alignment) {
  void* block = memalign(std::max(alignment, alignof(std::max_align_t)), size);
  return block != nullptr ? std::memset(block, 0, size) : nullptr;
}

}  // namespace

#define TELLTALE_ENTRY(allocator, Result, name)                   \
  TELLTALE_NEXT(allocator##_family, name, Result(TELLTALE_WORDS)) \
  TELLTALE_PROBE_EXPORT Result name(TELLTALE_WORDS)
#define TELLTALE_REAL(name) [=] { return next_##name()(a, b, c, d, e, f); }

#define TELLTALE_ALLOCATES(allocator, name, size, alignment)                \
  TELLTALE_ENTRY(allocator, void*, name) {                                  \
    if (next_##name() == nullptr) return cleared_block(size, alignment);    \
    return allocate(#name, measure_##allocator, size, TELLTALE_REAL(name)); \
  }

#define TELLTALE_ALLOCATES_INTO(allocator, name)                                        \
  TELLTALE_ENTRY(allocator, int, name) {                                                \
    void** const result = static_cast<void**>(pointer(a));                              \
    if (next_##name() == nullptr) return posix_memalign(result, b, c);                  \
    int error = 0;                                                                      \
    allocate(#name, measure_##allocator, c,                                             \
             [&] { return (error = TELLTALE_REAL(name)()) == 0 ? *result : nullptr; }); \
    return error;                                                                       \
  }

/// `attempt` is a function of the same arguments that calls no handler and throws nothing.
#define TELLTALE_NEWS(allocator, name, size, alignment, attempt)                               \
  TELLTALE_ENTRY(allocator, void*, name) {                                                     \
    if (next_##name() == nullptr) return cleared_block(size, alignment);                       \
    return allocate_or_handle(#name, measure_##allocator, size, attempt, TELLTALE_REAL(name)); \
  }

#define TELLTALE_RESIZES(allocator, name, block, size, always_frees)                  \
  TELLTALE_ENTRY(allocator, void*, name) {                                            \
    if (next_##name() == nullptr) return std::realloc(pointer(block), size);          \
    return reallocate(#name, measure_##allocator, pointer(block), size, always_frees, \
                      TELLTALE_REAL(name));                                           \
  }

#define TELLTALE_FREES_BY(allocator, name, real)                          \
  TELLTALE_PROBE_EXPORT void name(TELLTALE_WORDS) {                       \
    if (next_##real() == nullptr) return std::free(pointer(a));           \
    release(#name, measure_##allocator, pointer(a), TELLTALE_REAL(real)); \
  }
#define TELLTALE_FREES(allocator, name)                         \
  TELLTALE_NEXT(allocator##_family, name, void(TELLTALE_WORDS)) \
  TELLTALE_FREES_BY(allocator, name, name)

/// For a text whose size is known only afterwards. `is_new` is false if the caller gave the memory.
#define TELLTALE_COPIES(name, size_of, is_new)                                       \
  TELLTALE_ENTRY(mimalloc, void*, name) {                                            \
    if (next_##name() == nullptr) return nullptr;                                    \
    if (!(is_new)) return TELLTALE_REAL(name)();                                     \
    return allocate_measured(#name, measure_mimalloc, size_of, TELLTALE_REAL(name)); \
  }

// ---- jemalloc. The low six bits of its flags are the logarithm of an alignment. ----

TELLTALE_ALLOCATES(jemalloc, mallocx, a, Word{1} << (b & 63))
TELLTALE_RESIZES(jemalloc, rallocx, a, b, false)
TELLTALE_FREES(jemalloc, dallocx)
TELLTALE_FREES(jemalloc, sdallocx)

/// Resizes in place, to between `b` and `b + c` bytes if it can, and gives the size that results.
TELLTALE_ENTRY(jemalloc, size_t, xallocx) {
  void* const block = pointer(a);
  if (next_xallocx() == nullptr) return malloc_usable_size(block);
  if (!is_programs_call()) return TELLTALE_REAL(xallocx)();
  const size_t before = measure_jemalloc(block);
  const size_t after = in_allocator(TELLTALE_REAL(xallocx));
  if (after != before) {
    note_free(block, before, ordered_ticks());
    note_allocation(block, std::min(after, b + c), after, TickClock::ticks());
  }
  return after;
}

// ---- tcmalloc. Its debugging build insists that what came from tc_malloc goes to tc_free. ----

TELLTALE_ALLOCATES(tcmalloc, tc_malloc, a, 0)
TELLTALE_ALLOCATES(tcmalloc, tc_malloc_skip_new_handler, a, 0)
TELLTALE_ALLOCATES(tcmalloc, tc_calloc, product(a, b), 0)
TELLTALE_ALLOCATES(tcmalloc, tc_memalign, b, a)
TELLTALE_ALLOCATES(tcmalloc, tc_valloc, a, getpagesize())
TELLTALE_ALLOCATES(tcmalloc, tc_pvalloc, a, getpagesize())
TELLTALE_ALLOCATES_INTO(tcmalloc, tc_posix_memalign)
TELLTALE_RESIZES(tcmalloc, tc_realloc, a, b, b == 0)
TELLTALE_FREES(tcmalloc, tc_free)
TELLTALE_FREES(tcmalloc, tc_cfree)
TELLTALE_FREES(tcmalloc, tc_free_sized)

#define TELLTALE_TC_MEMALIGN [=] { return next_tc_memalign()(b, a, 0, 0, 0, 0); }
#define TELLTALE_TC_OPERATORS(new_, delete_)                                  \
  TELLTALE_NEWS(tcmalloc, new_, a, 0, TELLTALE_REAL(tc_malloc))               \
  TELLTALE_NEWS(tcmalloc, new_##_nothrow, a, 0, TELLTALE_REAL(tc_malloc))     \
  TELLTALE_NEWS(tcmalloc, new_##_aligned, a, b, TELLTALE_TC_MEMALIGN)         \
  TELLTALE_NEWS(tcmalloc, new_##_aligned_nothrow, a, b, TELLTALE_TC_MEMALIGN) \
  TELLTALE_FREES_BY(tcmalloc, delete_, tc_free)                               \
  TELLTALE_FREES_BY(tcmalloc, delete_##_nothrow, tc_free)                     \
  TELLTALE_FREES_BY(tcmalloc, delete_##_sized, tc_free)                       \
  TELLTALE_FREES_BY(tcmalloc, delete_##_aligned, tc_free)                     \
  TELLTALE_FREES_BY(tcmalloc, delete_##_aligned_nothrow, tc_free)             \
  TELLTALE_FREES_BY(tcmalloc, delete_##_sized_aligned, tc_free)

TELLTALE_TC_OPERATORS(tc_new, tc_delete)
TELLTALE_TC_OPERATORS(tc_newarray, tc_deletearray)

// ---- mimalloc. Most come again with a heap as their first argument. ----

#define TELLTALE_MI_ALLOCATES(name, size, alignment, size_in_heap) \
  TELLTALE_ALLOCATES(mimalloc, mi_##name, size, alignment)         \
  TELLTALE_ALLOCATES(mimalloc, mi_heap_##name, size_in_heap, 0)
#define TELLTALE_MI_RESIZES(name, size, size_in_heap, always_frees) \
  TELLTALE_RESIZES(mimalloc, mi_##name, a, size, always_frees)      \
  TELLTALE_RESIZES(mimalloc, mi_heap_##name, b, size_in_heap, always_frees)

TELLTALE_MI_ALLOCATES(malloc, a, 0, b)
TELLTALE_MI_ALLOCATES(malloc_small, a, 0, b)
TELLTALE_MI_ALLOCATES(malloc_aligned, a, b, b)
TELLTALE_MI_ALLOCATES(malloc_aligned_at, a, b, b)
TELLTALE_MI_ALLOCATES(zalloc, a, 0, b)
TELLTALE_MI_ALLOCATES(zalloc_aligned, a, b, b)
TELLTALE_MI_ALLOCATES(zalloc_aligned_at, a, b, b)
TELLTALE_MI_ALLOCATES(mallocn, product(a, b), 0, product(b, c))
TELLTALE_MI_ALLOCATES(calloc, product(a, b), 0, product(b, c))
TELLTALE_MI_ALLOCATES(calloc_aligned, product(a, b), c, product(b, c))
TELLTALE_MI_ALLOCATES(calloc_aligned_at, product(a, b), c, product(b, c))
TELLTALE_ALLOCATES(mimalloc, mi_zalloc_small, a, 0)
TELLTALE_ALLOCATES(mimalloc, mi_memalign, b, a)
TELLTALE_ALLOCATES(mimalloc, mi_aligned_alloc, b, a)
TELLTALE_ALLOCATES(mimalloc, mi_valloc, a, getpagesize())
TELLTALE_ALLOCATES(mimalloc, mi_pvalloc, a, getpagesize())
TELLTALE_ALLOCATES_INTO(mimalloc, mi_posix_memalign)

TELLTALE_MI_RESIZES(realloc, b, c, false)
TELLTALE_MI_RESIZES(reallocf, b, c, true)
TELLTALE_MI_RESIZES(realloc_aligned, b, c, false)
TELLTALE_MI_RESIZES(realloc_aligned_at, b, c, false)
TELLTALE_MI_RESIZES(rezalloc, b, c, false)
TELLTALE_MI_RESIZES(rezalloc_aligned, b, c, false)
TELLTALE_MI_RESIZES(rezalloc_aligned_at, b, c, false)
TELLTALE_MI_RESIZES(reallocn, product(b, c), product(c, d), false)
TELLTALE_MI_RESIZES(recalloc, product(b, c), product(c, d), false)
TELLTALE_MI_RESIZES(recalloc_aligned, product(b, c), product(c, d), false)
TELLTALE_MI_RESIZES(recalloc_aligned_at, product(b, c), product(c, d), false)
TELLTALE_RESIZES(mimalloc, mi_reallocarray, a, product(b, c), false)
TELLTALE_RESIZES(mimalloc, mi_aligned_recalloc, a, product(b, c), false)
TELLTALE_RESIZES(mimalloc, mi_aligned_offset_recalloc, a, product(b, c), false)
TELLTALE_RESIZES(mimalloc, mi_expand, a, b, false)

TELLTALE_FREES(mimalloc, mi_free)
TELLTALE_FREES(mimalloc, mi_free_size)
TELLTALE_FREES(mimalloc, mi_free_aligned)
TELLTALE_FREES(mimalloc, mi_free_size_aligned)

TELLTALE_NEWS(mimalloc, mi_new, a, 0, TELLTALE_REAL(mi_malloc))
TELLTALE_NEWS(mimalloc, mi_new_nothrow, a, 0, TELLTALE_REAL(mi_malloc))
TELLTALE_NEWS(mimalloc, mi_new_aligned, a, b, TELLTALE_REAL(mi_malloc_aligned))
TELLTALE_NEWS(mimalloc, mi_new_aligned_nothrow, a, b, TELLTALE_REAL(mi_malloc_aligned))
TELLTALE_NEWS(mimalloc, mi_new_n, product(a, b), 0, TELLTALE_REAL(mi_mallocn))
TELLTALE_NEWS(mimalloc, mi_heap_alloc_new, b, 0, TELLTALE_REAL(mi_heap_malloc))
TELLTALE_NEWS(mimalloc, mi_heap_alloc_new_n, product(b, c), 0, TELLTALE_REAL(mi_heap_mallocn))

#define TELLTALE_MI_RENEWS(name, attempt)                           \
  TELLTALE_ENTRY(mimalloc, void*, name) {                           \
    void* const block = attempt(a, b, c, d, e, f);                  \
    if (block != nullptr || next_##name() == nullptr) return block; \
    return TELLTALE_REAL(name)();                                   \
  }
TELLTALE_MI_RENEWS(mi_new_realloc, mi_realloc)
TELLTALE_MI_RENEWS(mi_new_reallocn, mi_reallocn)

TELLTALE_COPIES(mi_strdup, string_size, true)
TELLTALE_COPIES(mi_strndup, string_size, true)
TELLTALE_COPIES(mi_mbsdup, string_size, true)
TELLTALE_COPIES(mi_wcsdup, wide_string_size, true)
TELLTALE_COPIES(mi_realpath, string_size, b == 0)
TELLTALE_COPIES(mi_heap_strdup, string_size, true)
TELLTALE_COPIES(mi_heap_strndup, string_size, true)
TELLTALE_COPIES(mi_heap_realpath, string_size, c == 0)

using BlockVisitor = bool(void* heap, void* area, void* block, size_t size, void* context);
TELLTALE_NEXT(mimalloc_family, mi_heap_visit_blocks, bool(void*, bool, BlockVisitor*, void*))

/// Frees all of a heap's blocks at once.
TELLTALE_ENTRY(mimalloc, void, mi_heap_destroy) {
  if (next_mi_heap_destroy() == nullptr) return;
  const auto note_block = [](void*, void*, void* block, size_t, void*) {
    if (block != nullptr) note_free(block, measure_mimalloc(block), ordered_ticks());
    return true;
  };
  const bool recorded = is_programs_call();
  const OwnWork own_work;
  if (recorded) next_mi_heap_visit_blocks()(pointer(a), true, note_block, nullptr);
  TELLTALE_REAL(mi_heap_destroy)();
}

}  // namespace telltale::probe

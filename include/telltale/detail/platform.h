/* All that the inline emit needs from the processor. Not an API. */
#ifndef TELLTALE_DETAIL_PLATFORM_H
#define TELLTALE_DETAIL_PLATFORM_H

#include <stdint.h>

#define TELLTALE_INLINE static __inline__ __attribute__((always_inline, unused))
#ifdef __cplusplus /* Inline, so that even unoptimised, an unused type needs no library. */
#define TELLTALE_COLD static inline __attribute__((noinline, cold, unused))
#else
#define TELLTALE_COLD static __attribute__((noinline, cold, unused))
#endif
#define TELLTALE_PUBLIC __attribute__((visibility("default")))
#define TELLTALE_LIKELY(condition) __builtin_expect(!!(condition), 1)

/* The calling thread's cursor is the thread-local pointer `telltale_cursor_v1`. Its number is the
 * version of the inline ABI, so a mismatched header and library fail to link. Spans know more of
 * what it points to, so they read it by a name with a version of its own.
 *
 * It is read in assembly for two reasons. The initial-exec model never allocates, even in a library
 * that was dlopened. And a compiler may keep a thread-local's address across a call, which is wrong
 * once a fiber has moved to another thread. */

#if defined(__x86_64__)

TELLTALE_INLINE uint64_t telltale_read_counter(void) { return __builtin_ia32_rdtsc(); }

/* No later instruction, a counter read included, starts before the earlier loads are done. */
TELLTALE_INLINE void telltale_await_loads(void) { __builtin_ia32_lfence(); }

TELLTALE_INLINE uintptr_t telltale_stack_pointer(void) {
  uintptr_t pointer;
  __asm__ __volatile__("{movq %%rsp, %0|mov %0, rsp}" : "=r"(pointer));
  return pointer;
}

/* Earlier stores are seen before later ones. */
TELLTALE_INLINE void telltale_order_stores(void) { __asm__ __volatile__("" ::: "memory"); }

/* Each instruction is in both dialects, for hosts built with -masm=intel. */
#define TELLTALE_READ_THREAD_LOCAL(value, name)                                            \
  __asm__ __volatile__("{movq " name "@gottpoff(%%rip), %0|mov %0, QWORD PTR [rip + " name \
                       "@gottpoff]}\n\t{movq %%fs:(%0), %0|mov %0, QWORD PTR fs:[%0]}"     \
                       : "=r"(value)                                                       \
                       :                                                                   \
                       : "memory")

/* For walking stacks: DWARF's register numbers, and where the caller is. */
enum { TELLTALE_DWARF_FP = 6, TELLTALE_DWARF_SP = 7 };
#define TELLTALE_READ_FRAME(pc, sp, fp)                                  \
  __asm__ __volatile__(                                                  \
      "{movq %%rbp, %2|mov %2, rbp}\n\t{movq %%rsp, %1|mov %1, rsp}\n\t" \
      "{leaq 0(%%rip), %0|lea %0, [rip]}"                                \
      : "=a"(pc), "=c"(sp), "=d"(fp))

#elif defined(__aarch64__)

TELLTALE_INLINE uint64_t telltale_read_counter(void) {
  uint64_t ticks;
  __asm__ __volatile__("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
}

TELLTALE_INLINE void telltale_await_loads(void) {
  __asm__ __volatile__("dsb ld\n\tisb" ::: "memory");
}

TELLTALE_INLINE uintptr_t telltale_stack_pointer(void) {
  uintptr_t pointer;
  __asm__ __volatile__("mov %0, sp" : "=r"(pointer));
  return pointer;
}

TELLTALE_INLINE void telltale_order_stores(void) { __asm__ __volatile__("dmb ishst" ::: "memory"); }

#define TELLTALE_READ_THREAD_LOCAL(value, name)                                            \
  __asm__ __volatile__("adrp %0, :gottprel:" name "\n\tldr %0, [%0, #:gottprel_lo12:" name \
                       "]\n\tmrs x16, tpidr_el0\n\tldr %0, [x16, %0]"                      \
                       : "=r"(value)                                                       \
                       :                                                                   \
                       : "x16", "memory")

enum { TELLTALE_DWARF_FP = 29, TELLTALE_DWARF_SP = 31 };
#define TELLTALE_READ_FRAME(pc, sp, fp) \
  __asm__ __volatile__("mov %2, x29\n\tmov %1, sp\n\tadr %0, .+4" : "=r"(pc), "=r"(sp), "=r"(fp))

#elif !defined(TELLTALE_DISABLE)
#error "Telltale supports x86-64 and aarch64. Define TELLTALE_DISABLE to build without it."
#endif

#ifdef TELLTALE_READ_THREAD_LOCAL

TELLTALE_INLINE void* telltale_thread_cursor(void) {
  void* cursor;
  TELLTALE_READ_THREAD_LOCAL(cursor, "telltale_cursor_v1");
  return cursor;
}

TELLTALE_INLINE void* telltale_thread_span_list(void) {
  void* list;
  TELLTALE_READ_THREAD_LOCAL(list, "telltale_span_list_v1");
  return list;
}

#endif

/* Tests of a faulty counter build the library and the host with their own. */
#ifndef TELLTALE_TICKS
#define TELLTALE_TICKS() telltale_read_counter()
#endif

#endif

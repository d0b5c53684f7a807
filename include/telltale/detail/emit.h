/* The inline emit: test the gate, read the counter, store the fields, publish the cursor. It has no
 * locked instruction and no call. Not an API, but an ABI: see platform.h for its version, and
 * src/guest/format/row.hpp for the row that it writes. */
#ifndef TELLTALE_DETAIL_EMIT_H
#define TELLTALE_DETAIL_EMIT_H

#include <stddef.h>
#include <stdint.h>

#include "telltale/detail/platform.h"

#ifdef __cplusplus
extern "C" {
#endif

struct telltale_type;
struct telltale_span;

/* A gate is one word for each event type, in the ring. Its low half is the type's id. Any bit above
 * TELLTALE_GATE_ON sends the event through the library: to register it, sample it, and so on. */
enum { TELLTALE_GATE_ON = 1 << 16, TELLTALE_GATE_UNREGISTERED = 1 << 17 };

#ifdef __cplusplus
inline constexpr
#else
static const __attribute__((unused))
#endif
    uint32_t telltale_unregistered_gate = TELLTALE_GATE_ON | TELLTALE_GATE_UNREGISTERED;

/* Where a stream's next row goes. It lies in the ring; only the stream's writer moves it. */
typedef struct telltale_cursor {
  /* Low half: the end of the last whole row, counted from this struct. High half: rows in this
   * chunk. One store commits both, so a crash at any instruction leaves them agreeing. */
  uint64_t position;
  uint64_t limit; /* The chunk's end, counted likewise. */
  /* The stack pointer of an emit in progress, else 0. A signal handler that finds it set uses
   * another stream, and tells from its value whether a longjmp has abandoned that emit. */
  uintptr_t busy;
  uintptr_t off; /* The stream is switched off. Any thread may set this. */
} telltale_cursor;

/* The contents of one string, bytes or array field. */
typedef struct telltale_part {
  const void* data;
  size_t size;
} telltale_part;

/* Each takes a row's fields, packed, and its parts. */
TELLTALE_PUBLIC void telltale_packed_emit(struct telltale_type* type, const void* fields,
                                          const telltale_part* parts);
TELLTALE_PUBLIC void telltale_packed_emit_at(struct telltale_type* type, int64_t time,
                                             int64_t duration, const void* fields,
                                             const telltale_part* parts);
TELLTALE_PUBLIC void telltale_packed_begin(struct telltale_span* span, struct telltale_type* type,
                                           const void* fields, const telltale_part* parts);
TELLTALE_PUBLIC void telltale_packed_end(struct telltale_span* span, const void* fields,
                                         const telltale_part* parts);

typedef struct telltale_row {
  telltale_cursor* cursor;
  uint64_t next_position;
  unsigned char* fields;
} telltale_row;

TELLTALE_INLINE unsigned char* telltale_put(unsigned char* out, const void* value, size_t size) {
  if (size != 0) __builtin_memcpy(out, value, size);
  return out + size;
}

#ifdef TELLTALE_DISABLE

TELLTALE_INLINE uint32_t telltale_load_gate(const uint32_t* const* gate) { return (void)gate, 0; }
#define telltale_row_open(row, gate, size, timed) ((void)(row), (void)(gate), (void)(size), 0)
#define telltale_row_commit(row) ((void)(row))

#else

TELLTALE_INLINE uint32_t telltale_load_gate(const uint32_t* const* gate) {
  /* Acquire pairs with the release store in bind_type, so that the type's catalogue entry is
   * committed before any row that uses it. The gate itself orders nothing. */
  return __atomic_load_n(__atomic_load_n(gate, __ATOMIC_ACQUIRE), __ATOMIC_RELAXED);
}

/* 0 if the stream is switched off, or this is a signal handler that interrupted its writer. */
TELLTALE_INLINE int telltale_cursor_take(telltale_cursor* cursor) {
  if (!TELLTALE_LIKELY(!(__atomic_load_n(&cursor->busy, __ATOMIC_RELAXED) |
                         __atomic_load_n(&cursor->off, __ATOMIC_RELAXED)))) {
    return 0;
  }
  __atomic_store_n(&cursor->busy, telltale_stack_pointer(), __ATOMIC_RELAXED);
  /* Pairs with a signal handler's load of `busy`: were the position read first, a handler's row
   * could be written there and then overwritten by this one. */
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  return 1;
}

TELLTALE_INLINE void telltale_cursor_release(telltale_cursor* cursor) {
  /* Pairs with the acquire load in revoke_idle_chunks, which must not seal at an older position. */
  __atomic_store_n(&cursor->busy, 0, __ATOMIC_RELEASE);
}

TELLTALE_INLINE int telltale_has_room(const telltale_cursor* cursor, uint64_t position,
                                      size_t row_size) {
  return TELLTALE_LIKELY((uint32_t)position + row_size <=
                         __atomic_load_n(&cursor->limit, __ATOMIC_RELAXED));
}

TELLTALE_INLINE void telltale_row_start(telltale_row* row, telltale_cursor* cursor,
                                        uint64_t position, uint32_t gate, size_t row_size) {
  const uint32_t header = (gate & 0xffff) | (uint32_t)(row_size << 16);
  row->cursor = cursor;
  row->next_position = position + row_size + ((uint64_t)1 << 32);
  row->fields = telltale_put((unsigned char*)cursor + (uint32_t)position, &header, sizeof header);
  /* The pool is larger than a core's own caches, and a store that misses holds up later ones. A
   * prefetch cannot fault, so it may run past the chunk. */
  __builtin_prefetch(row->fields + 512, 1);
}

/* Starts a row with `size` bytes of fields and parts. 0 means that the library must do it. */
TELLTALE_INLINE int telltale_row_open(telltale_row* row, uint32_t gate, size_t size, int timed) {
  telltale_cursor* const cursor = (telltale_cursor*)telltale_thread_cursor();
  const size_t row_size = size + (timed ? 12 : 4);
  uint64_t position;

  if (!TELLTALE_LIKELY(gate >> 16 == 1 && cursor && telltale_cursor_take(cursor))) return 0;
  position = __atomic_load_n(&cursor->position, __ATOMIC_RELAXED);
  if (!telltale_has_room(cursor, position, row_size)) {
    telltale_cursor_release(cursor);
    return 0;
  }
  telltale_row_start(row, cursor, position, gate, row_size);
  if (timed) {
    const uint64_t ticks = TELLTALE_TICKS();
    row->fields = telltale_put(row->fields, &ticks, sizeof ticks);
  }
  return 1;
}

TELLTALE_INLINE void telltale_row_commit(const telltale_row* row) {
  /* Pairs with the acquire load in ring::read_chunk. Were this relaxed, an Arm core could see the
   * new position before the row and encode stale bytes. */
  __atomic_store_n(&row->cursor->position, row->next_position, __ATOMIC_RELEASE);
  telltale_cursor_release(row->cursor);
}

#endif

#ifdef __cplusplus
}
#endif

#endif

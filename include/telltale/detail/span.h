/* The inline span. Its one row is written at the end, so that a threshold can leave it out and a
 * reader need pair nothing. Until then it is listed in its stream's slot, where a crash or a
 * snapshot finds it. The library lists spans by these same steps; docs/ring.md has the protocol.
 * Not an API, but an ABI: see platform.h for its version. */
#ifndef TELLTALE_DETAIL_SPAN_H
#define TELLTALE_DETAIL_SPAN_H

#include "telltale/detail/emit.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A span that has begun. It must stay at one address until it ends; members are the library's. */
typedef struct telltale_span {
  uint32_t tag; /* 0 if it is not being recorded. */
  uint32_t generation;
  uint64_t start;
  uint64_t token;
  void* place; /* Null if it is not listed. */
} telltale_span;

enum {
  /* Gate bits that matter only when a span begins, and only when it ends. */
  TELLTALE_GATE_SAMPLED = 1 << 20,
  TELLTALE_GATE_KEPT = 1 << 24,
  TELLTALE_GATE_TRIGGERS = 1 << 25,
  TELLTALE_GATE_THRESHOLD = 1 << 26,
  TELLTALE_GATE_AT_END = TELLTALE_GATE_KEPT | TELLTALE_GATE_TRIGGERS | TELLTALE_GATE_THRESHOLD,
  /* This many words after a gate are the ticks below which a span surely falls short of its type's
   * threshold and trigger. */
  TELLTALE_GATE_TO_BOUND = 1 << 14,

  /* The low two bits of a place's state say what the rest is. */
  TELLTALE_PLACE_FREE = 0,   /* The offset of the next free place, or 0. */
  TELLTALE_PLACE_OPEN = 1,   /* The span's token: a count << 16 | the recording's number << 2. */
  TELLTALE_PLACE_ENDING = 2, /* Its row's sequence << 16 | (that row's slot + 1, or 0) << 2. */
  TELLTALE_PLACE_COUNT = 16,
  TELLTALE_PLACE_ROW_SIZE = 112,
  TELLTALE_SPAN_HEAD_SIZE = 20 /* A row's header, stamp and duration. */
};

typedef struct telltale_place {
  uint64_t state;   /* Also the row's version. */
  uintptr_t handle; /* Where the host keeps the span. */
  /* Its stamp is the span's start. Long strings are cut to fit. */
  unsigned char row[TELLTALE_PLACE_ROW_SIZE];
} telltale_place;

/* How a stream's slot begins. Only the stream's writer writes here, with `cursor.busy` set, except
 * that whoever ends or moves a span writes its place's state or handle. */
typedef struct telltale_span_list {
  telltale_cursor cursor;
  uint64_t first_sequence; /* Of the current chunk's first row. */
  uint64_t last_token;
  uint64_t free; /* The first free place's offset from this struct, or 0. */
  uint32_t generation;
  uint32_t unused;
  /* Listed spans, counted by a hash of their handles. A span that begins where another is listed
   * shows that a longjmp passed that one by. Only a hint, which the library corrects. */
  unsigned char handles[256];
  telltale_place places[TELLTALE_PLACE_COUNT];
} telltale_span_list;

#ifdef TELLTALE_DISABLE

#define telltale_span_open(row, span, gate, size) ((void)(row), (void)(gate), (void)(size), 0)
#define telltale_span_publish(row, span) ((void)(row))
#define telltale_span_close(row, span, gate, size) ((void)(row), (void)(size), 0)
#define telltale_span_commit(row, span) ((void)(row))

#else

TELLTALE_INLINE unsigned char* telltale_handle_count(telltale_span_list* list, uintptr_t handle) {
  return &list->handles[(handle / sizeof(telltale_span)) % sizeof list->handles];
}

/* Gives the first free place to `span`. The caller reads its offset once, since a stop may zero the
 * list at any moment. */
TELLTALE_INLINE telltale_place* telltale_take_place(telltale_span_list* list, uint64_t offset,
                                                    telltale_span* span) {
  telltale_place* const place = (telltale_place*)(void*)((unsigned char*)list + offset);
  list->free = __atomic_load_n(&place->state, __ATOMIC_RELAXED);
  list->last_token += 1 << 16;
  span->token = list->last_token;
  span->place = place;
  ++*telltale_handle_count(list, (uintptr_t)span);
  /* Pairs with the fence in ring::read_open_span: a reader that sees any of the new row must see
   * that the old span has left. */
  telltale_order_stores();
  __atomic_store_n(&place->handle, (uintptr_t)span, __ATOMIC_RELAXED);
  return place;
}

TELLTALE_INLINE void telltale_free_place(telltale_span_list* list, telltale_span* span) {
  telltale_place* const place = (telltale_place*)span->place;
  /* Pairs with the acquire in ring::read_open_span, which must not miss both row and listing. */
  __atomic_store_n(&place->state, list->free, __ATOMIC_RELEASE);
  list->free = (uint64_t)((unsigned char*)place - (unsigned char*)list);
  --*telltale_handle_count(list, (uintptr_t)span);
  span->tag = 0;
}

/* Starts a listing with `size` bytes of fields and parts. 0 means that the library must do it. */
TELLTALE_INLINE int telltale_span_open(telltale_row* row, telltale_span* span, uint32_t gate,
                                       size_t size) {
  telltale_span_list* const list = (telltale_span_list*)telltale_thread_span_list();
  const size_t row_size = TELLTALE_SPAN_HEAD_SIZE + size;
  const uint32_t header = (gate & 0xffff) | (uint32_t)(row_size << 16);
  telltale_place* place;
  uint64_t offset, start;
  uint32_t generation;

  if (!TELLTALE_LIKELY(row_size <= TELLTALE_PLACE_ROW_SIZE &&
                       (gate & ~(uint32_t)TELLTALE_GATE_AT_END) >> 16 == 1 && list &&
                       telltale_cursor_take(&list->cursor))) {
    return 0;
  }
  offset = __atomic_load_n(&list->free, __ATOMIC_RELAXED);
  /* 0 in an ended recording, where a span that a stop overtook may yet have freed its place. */
  generation = list->generation;
  if (!TELLTALE_LIKELY(offset != 0 && generation != 0 &&
                       *telltale_handle_count(list, (uintptr_t)span) == 0)) {
    telltale_cursor_release(&list->cursor);
    return 0;
  }
  place = telltale_take_place(list, offset, span);
  span->tag = gate & 0xffff;
  span->generation = generation;
  start = TELLTALE_TICKS();
  span->start = start;
  telltale_put(telltale_put(place->row, &header, sizeof header), &start, sizeof start);
  row->cursor = &list->cursor;
  row->fields = place->row + TELLTALE_SPAN_HEAD_SIZE;
  return 1;
}

TELLTALE_INLINE void telltale_span_publish(const telltale_row* row, const telltale_span* span) {
  /* Pairs with the acquire in ring::read_open_span, which would else copy half a row. */
  __atomic_store_n(&((telltale_place*)span->place)->state, span->token, __ATOMIC_RELEASE);
  telltale_cursor_release(row->cursor);
}

/* Starts the span's row, and gives 1. Else the library must end it, unless its tag is now 0: it was
 * shorter than its threshold. */
TELLTALE_INLINE int telltale_span_close(telltale_row* row, telltale_span* span,
                                        const uint32_t* const* gate_pointer, size_t size) {
  telltale_span_list* const list = (telltale_span_list*)telltale_thread_span_list();
  telltale_place* const place = (telltale_place*)span->place;
  const uint32_t gate = telltale_load_gate(gate_pointer);
  const uint32_t ignored = TELLTALE_GATE_SAMPLED | TELLTALE_GATE_AT_END;
  const size_t row_size = TELLTALE_SPAN_HEAD_SIZE + size;
  uint64_t position, end, duration;

  if (!TELLTALE_LIKELY(((gate & ~ignored) ^ span->tag) == TELLTALE_GATE_ON && list &&
                       (uintptr_t)place - (uintptr_t)list < sizeof *list &&
                       telltale_cursor_take(&list->cursor))) {
    return 0;
  }
  end = TELLTALE_TICKS();
  duration = end - span->start;
  position = __atomic_load_n(&list->cursor.position, __ATOMIC_RELAXED);
  /* The place may have gone to a later span, and another core's counter may lag. */
  if (TELLTALE_LIKELY(__atomic_load_n(&place->state, __ATOMIC_RELAXED) == span->token &&
                      end >= span->start)) {
    const int is_plain = TELLTALE_LIKELY((gate & TELLTALE_GATE_AT_END) == 0);
    const int is_short =
        !is_plain &&
        duration < __atomic_load_n(*gate_pointer + TELLTALE_GATE_TO_BOUND, __ATOMIC_RELAXED);
    if (is_short && (gate & TELLTALE_GATE_THRESHOLD) != 0) {
      telltale_free_place(list, span);
    } else if ((is_plain || (is_short && (gate & TELLTALE_GATE_KEPT) == 0)) &&
               telltale_has_room(&list->cursor, position, row_size)) {
      const uint64_t first = __atomic_load_n(&list->first_sequence, __ATOMIC_RELAXED);
      /* After a crash this tells a span that ended from one that was about to. */
      __atomic_store_n(&place->state, (first + (position >> 32)) << 16 | TELLTALE_PLACE_ENDING,
                       __ATOMIC_RELAXED);
      telltale_row_start(row, (telltale_cursor*)(void*)list, position, gate, row_size);
      row->fields = telltale_put(row->fields, &end, sizeof end);
      row->fields = telltale_put(row->fields, &duration, sizeof duration);
      return 1;
    }
  }
  telltale_cursor_release(&list->cursor);
  return 0;
}

TELLTALE_INLINE void telltale_span_commit(const telltale_row* row, telltale_span* span) {
  /* As in telltale_row_commit. */
  __atomic_store_n(&row->cursor->position, row->next_position, __ATOMIC_RELEASE);
  telltale_free_place((telltale_span_list*)(void*)row->cursor, span);
  telltale_cursor_release(row->cursor);
}

#endif

#ifdef __cplusplus
}
#endif

#endif

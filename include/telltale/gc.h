/* The `gc` domain: what a collector or an allocator records so that `telltale gc` can explain it.
 * C99 and C++; gc.hpp adds scoped forms. docs/gc-domain.md has examples.
 *
 * Every type is optional. Events are related by time alone, so none carries an id:
 *   - a stop-the-world collection lies inside a pause;
 *   - an incremental collection has many pauses inside it;
 *   - a concurrent collection runs on its own thread, beside a few short pauses.
 * Names and causes are ids from telltale_symbol; 0 leaves one out.
 *
 * These definitions are released: a type keeps its fields and its function keeps its arguments.
 * New facts go in new event types. */
#ifndef TELLTALE_GC_H
#define TELLTALE_GC_H

#include "telltale/telltale.h"

/* Generations count up from 0, the youngest. This one is the whole heap. */
enum { TELLTALE_GC_FULL = -1 };

enum telltale_gc_scope {
  TELLTALE_GC_WORLD = 0, /* Every thread of the program is held. */
  TELLTALE_GC_THREAD = 1 /* Only the stream that records the pause. */
};

static const telltale_enumerator telltale_gc_scopes[] = {{TELLTALE_GC_WORLD, "world"},
                                                         {TELLTALE_GC_THREAD, "thread"}};

/* clang-format off */

/* `generation` is the oldest one condemned. `surviving` is the part of `condemned` that was kept,
 * and `promoted` the part of that which moved to an older generation. With `condemned` 0, the
 * yield is taken as unknown. */
TELLTALE_SPAN(telltale_gc_collection, "gc.collection", "gc", "One cycle of the collector",
              (SYMBOL, cause, ""), (I32, generation, ""), (U64, condemned, "bytes"),
              (U64, surviving, "bytes"), (U64, promoted, "bytes"))

/* For a collection that condemns several generations: one for each, before it ends. */
TELLTALE_INSTANT(telltale_gc_generation, "gc.generation", "gc",
                 "What one generation yielded in a collection",
                 (I32, generation, ""), (U64, condemned, "bytes"), (U64, surviving, "bytes"))

/* From the moment that the program is asked to stop until it may run again. `estimated` says that
 * the times were inferred and not observed. */
TELLTALE_SPAN(telltale_gc_pause, "gc.pause", "gc", "The program was held by its memory manager",
              (ENUM, scope, telltale_gc_scopes), (SYMBOL, cause, ""), (BOOL, estimated, ""))

/* Who caused a pause: on the pause's stream, with a time inside it. */
TELLTALE_INSTANT(telltale_gc_caller, "gc.caller", "gc", "The code that a pause held up",
                 (STACK, stack, ""))

/* Phases nest on their stream. */
TELLTALE_SPAN(telltale_gc_phase, "gc.phase", "gc", "A named part of the collector's work",
              (SYMBOL, name, ""))

TELLTALE_SPAN(telltale_gc_worker, "gc.worker", "gc", "One parallel worker's share of a phase",
              (U32, worker, ""), (U64, processed, "bytes"))

/* Inside the pause. `threads` is how many must arrive; 0 if unknown. */
TELLTALE_INSTANT(telltale_gc_safepoint, "gc.safepoint", "gc", "Threads were asked to stop",
                 (U32, threads, ""))

/* `thread` is 0 if the thread records its own arrival. A collector that records it on the thread's
 * behalf gives the thread's name. */
TELLTALE_INSTANT(telltale_gc_arrival, "gc.arrival", "gc", "A thread stopped as it was asked",
                 (SYMBOL, thread, ""))

/* Record it at least just after each collection. With `space` 0 it is the whole heap; a process
 * that never records that has the sum of its spaces. `committed` and `limit` are 0 if unknown. */
TELLTALE_COUNTER(telltale_gc_heap, "gc.heap", "gc", "The size of the heap or of one of its spaces",
                 (SYMBOL, space, ""), (U64, used, "bytes"), (U64, committed, "bytes"),
                 (U64, limit, "bytes"))

TELLTALE_COUNTER(telltale_gc_allocated, "gc.allocated", "gc",
                 "All that the process has allocated since it began", (U64, total, "bytes"))

TELLTALE_COUNTER(telltale_gc_resident, "gc.resident", "gc",
                 "The process's resident memory, without mapped files", (U64, size, "bytes"))

/* `count` is how many ran in this span; 0 if unknown. */
TELLTALE_SPAN(telltale_gc_finalizers, "gc.finalizers", "gc", "A thread ran finalizers",
              (U64, count, ""))

/* clang-format on */

#endif

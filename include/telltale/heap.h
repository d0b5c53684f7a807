/* The `heap` domain: what a runtime records so that `telltale heap` can say who holds memory and
 * `telltale lifetimes` when each object became unreachable. C99 and C++; heap.hpp adds typed forms.
 * docs/heap-domain.md has examples.
 *
 * An object is named by the address of its start, without tag bits; null is no object. The kind
 * "allocation" is enough for lifetimes that end at a free. The kind "reference" makes them exact:
 * it must then cover every reference that the program makes or loses, and none of the collector's
 * own updates. Types and sites are ids from telltale_symbol and telltale_stack; 0 leaves one out.
 *
 * These definitions are released: a type keeps its fields and its function keeps its arguments.
 * New facts go in new event types. */
#ifndef TELLTALE_HEAP_H
#define TELLTALE_HEAP_H

#include "telltale/telltale.h"

enum telltale_heap_space {
  TELLTALE_HEAP_IMMORTAL = 1, /* Allocated by the program and never collected. */
  TELLTALE_HEAP_BOOT = 2      /* There before the program began; not counted as allocated. */
};

static const telltale_enumerator telltale_heap_spaces[] = {{TELLTALE_HEAP_IMMORTAL, "immortal"},
                                                           {TELLTALE_HEAP_BOOT, "boot"}};

enum telltale_heap_root_sort {
  TELLTALE_HEAP_SCANNED = 0, /* As by heap.root. */
  TELLTALE_HEAP_ADDED = 1,   /* As by heap.root_add. */
  TELLTALE_HEAP_STATIC = 2   /* As by heap.store_static. */
};

static const telltale_enumerator telltale_heap_root_sorts[] = {{TELLTALE_HEAP_SCANNED, "scanned"},
                                                               {TELLTALE_HEAP_ADDED, "added"},
                                                               {TELLTALE_HEAP_STATIC, "static"}};

/* Where an event takes a field or an element, this plus an element's index means that element. */
#define TELLTALE_HEAP_ELEMENT 0x80000000U

/* clang-format off */

/* ---- Objects ---- */

/* After the memory is obtained. Whatever was at `address` has been reclaimed. Every slot starts
 * null. The object counts as rooted until its first reference is recorded or, where roots are
 * scanned, until the next exact point. If only some allocations have a stack, the property
 * `heap.stack_interval` gives the mean bytes between them. */
TELLTALE_INSTANT(telltale_heap_alloc, "heap.alloc", "allocation", "An object was allocated",
                 (ADDRESS, address, ""), (U64, size, "bytes"), (SYMBOL, type, ""),
                 (SYMBOL, site, ""), (STACK, stack, ""))

/* In place of heap.alloc, for an object that is a root for ever. */
TELLTALE_INSTANT(telltale_heap_permanent, "heap.permanent", "allocation",
                 "An immortal or boot object came to be",
                 (ADDRESS, address, ""), (U64, size, "bytes"), (SYMBOL, type, ""),
                 (SYMBOL, site, ""), (ENUM, space, telltale_heap_spaces))

/* Before the memory can be used again. A realloc is a free and an allocation. */
TELLTALE_INSTANT(telltale_heap_free, "heap.free", "allocation", "An object's memory was reclaimed",
                 (ADDRESS, address, ""))

/* Frees every object that still starts in the range: all that a copying collector left behind. */
TELLTALE_INSTANT(telltale_heap_reclaim, "heap.reclaim", "allocation",
                 "A range of memory was reclaimed", (ADDRESS, start, ""), (U64, size, "bytes"))

/* Use telltale_heap_move, which also moves the label. */
TELLTALE_UNTIMED(telltale_heap_moved, "heap.move", "allocation", "An object was moved",
                 (ADDRESS, source, ""), (ADDRESS, address, ""))

/* The object keeps its identity and its slots. What it grows by counts as allocated. */
TELLTALE_INSTANT(telltale_heap_resize, "heap.resize", "allocation",
                 "An object changed its size, and perhaps its address",
                 (ADDRESS, source, ""), (U64, source_size, "bytes"), (ADDRESS, address, ""),
                 (U64, size, "bytes"))

/* For a host that works out deaths itself. `late` is how much was allocated since the death. */
TELLTALE_INSTANT(telltale_heap_death, "heap.death", "allocation",
                 "An object is known to be unreachable",
                 (ADDRESS, address, ""), (I64, late, "bytes"))

TELLTALE_INSTANT(telltale_heap_collection_begin, "heap.collection_begin", "allocation",
                 "A collection began")

/* After its frees. `complete` claims that it reclaimed all that was unreachable when it began. */
TELLTALE_INSTANT(telltale_heap_collection_end, "heap.collection_end", "allocation",
                 "A collection ended", (BOOL, complete, ""))

/* A running total, so that growth can be told when allocations are lost or overwritten. Record a
 * round of these now and then: one for each large site, and last the whole heap's, which has
 * neither `site` nor `stack`. */
TELLTALE_INSTANT(telltale_heap_held, "heap.held", "allocation", "The live bytes of one site",
                 (SYMBOL, site, ""), (STACK, stack, ""), (U64, size, "bytes"))

/* ---- Anonymous mappings that no recorded allocator manages. They hold no objects. ---- */

/* Whole pages; it replaces whatever was mapped there. `usable` is false for a mere reservation.
 * Stacks are never sampled here. */
TELLTALE_INSTANT(telltale_heap_map, "heap.map", "allocation",
                 "Anonymous memory was mapped outside the allocator",
                 (ADDRESS, start, ""), (U64, size, "bytes"), (BOOL, usable, ""), (STACK, stack, ""))

/* The range may cover several mappings, parts of them, or none. */
TELLTALE_INSTANT(telltale_heap_unmap, "heap.unmap", "allocation",
                 "A range of addresses was unmapped", (ADDRESS, start, ""), (U64, size, "bytes"))

/* Unmaps the source. If `source` lay in a known mapping, the new range takes after that one. */
TELLTALE_INSTANT(telltale_heap_remap, "heap.remap", "allocation", "A mapping was moved or resized",
                 (ADDRESS, source, ""), (U64, source_size, "bytes"), (ADDRESS, start, ""),
                 (U64, size, "bytes"))

/* It bears only on the parts of the range that are known mappings. */
TELLTALE_INSTANT(telltale_heap_protect, "heap.protect", "allocation",
                 "A range of addresses became usable, or a mere reservation",
                 (ADDRESS, start, ""), (U64, size, "bytes"), (BOOL, usable, ""))

/* ---- References. A slot's old value is not needed. ---- */

/* `slot` is a byte offset, or any other number below 2^31 - 1 that names the field. */
TELLTALE_UNTIMED(telltale_heap_store, "heap.store", "reference", "A field was set",
                 (ADDRESS, object, ""), (U32, slot, ""), (ADDRESS, target, ""))

/* `element` is below 2^31. */
TELLTALE_UNTIMED(telltale_heap_store_element, "heap.store_element", "reference",
                 "An array element was set",
                 (ADDRESS, object, ""), (U32, element, ""), (ADDRESS, target, ""))

TELLTALE_UNTIMED(telltale_heap_store_class, "heap.store_class", "reference",
                 "An object's type pointer was set", (ADDRESS, object, ""), (ADDRESS, target, ""))

/* A static is a root. `slot` is its address or any other number that names it. */
TELLTALE_UNTIMED(telltale_heap_store_static, "heap.store_static", "reference", "A static was set",
                 (U64, slot, ""), (ADDRESS, target, ""))

/* The field keeps nothing alive, but `target` may come back to life until it is reclaimed. With a
 * null `object` it says only that, as for an object with a finalizer. */
TELLTALE_UNTIMED(telltale_heap_store_weak, "heap.store_weak", "reference",
                 "A weak reference was set",
                 (ADDRESS, object, ""), (U32, slot, ""), (ADDRESS, target, ""))

/* `target` is kept alive only while both `object` and `key` are. Both it and `key` are also held
 * as by heap.store_weak. `slot` is a field or an element, and any later store to it ends this. */
TELLTALE_UNTIMED(telltale_heap_store_ephemeron, "heap.store_ephemeron", "reference",
                 "An entry with a weak key was set",
                 (ADDRESS, object, ""), (U32, slot, ""), (ADDRESS, key, ""), (ADDRESS, target, ""))

/* `slot` is the first field or element. */
TELLTALE_UNTIMED(telltale_heap_clear, "heap.clear", "reference", "A range of slots was set to null",
                 (ADDRESS, object, ""), (U32, slot, ""), (U32, count, ""))

/* Names a field or an element of one object or, with a null `object`, of all that have `type`. */
TELLTALE_UNTIMED(telltale_heap_name, "heap.name", "reference", "A slot was given a name",
                 (ADDRESS, object, ""), (SYMBOL, type, ""), (U32, slot, ""), (SYMBOL, name, ""))

/* Once, anywhere in the trace. */
TELLTALE_INSTANT(telltale_heap_interior, "heap.interior", "reference",
                 "Targets of references and roots may point inside their objects")

/* As memmove: the ranges may overlap. */
TELLTALE_UNTIMED(telltale_heap_copy, "heap.copy", "reference", "Array elements were copied",
                 (ADDRESS, object, ""), (U32, element, ""), (ADDRESS, source, ""),
                 (U32, source_element, ""), (U32, count, ""))

/* Optional. It changes no lifetime, but a use after death is reported. */
TELLTALE_UNTIMED(telltale_heap_use, "heap.use", "reference", "An object was used",
                 (ADDRESS, object, ""))

/* ---- Roots: added and removed, or scanned, or some of each ---- */

/* Each addition needs its own removal. */
TELLTALE_UNTIMED(telltale_heap_root_add, "heap.root_add", "reference", "A root was added",
                 (ADDRESS, target, ""))
TELLTALE_UNTIMED(telltale_heap_root_remove, "heap.root_remove", "reference", "A root was removed",
                 (ADDRESS, target, ""))

/* A scan is one heap.root for each root and then heap.exact, while no thread changes the heap.
 * Objects die only at exact points, so their spacing is the granularity. Scan before each
 * collection too. An allocation is at an exact point if it comes straight after one. */
TELLTALE_UNTIMED(telltale_heap_root, "heap.root", "reference", "A scan found a root",
                 (ADDRESS, target, ""))
TELLTALE_INSTANT(telltale_heap_exact, "heap.exact", "reference", "A scan of the roots is complete")

/* For a process with several heaps, each of which scans only its own roots. This stream's later
 * allocations and scans are of `heap`, which is any number; before the first of these it is 0. */
TELLTALE_UNTIMED(telltale_heap_enter, "heap.enter", "reference", "The stream turned to another heap",
                 (U64, heap, ""))

/* Nothing dies between these two, which nest: for a swap, say, that holds an object only in a
 * register. Not needed where roots are scanned. */
TELLTALE_UNTIMED(telltale_heap_atomic_begin, "heap.atomic_begin", "reference",
                 "Several changes begin that count as one")
TELLTALE_UNTIMED(telltale_heap_atomic_end, "heap.atomic_end", "reference",
                 "Several changes end that count as one")

/* ---- Snapshots: all that exists now, on one stream, while no thread changes the heap. State an
 * object before anything that refers to it. A `slot` is a field or an element. ---- */

TELLTALE_INSTANT(telltale_heap_snapshot_begin, "heap.snapshot_begin", "snapshot",
                 "A snapshot of the heap began")
TELLTALE_UNTIMED(telltale_heap_snapshot_object, "heap.snapshot_object", "snapshot", "An object exists",
                 (ADDRESS, address, ""), (U64, size, "bytes"), (SYMBOL, type, ""), (SYMBOL, site, ""))
/* With a `key` it is an ephemeron. */
TELLTALE_UNTIMED(telltale_heap_snapshot_reference, "heap.snapshot_reference", "snapshot",
                 "A slot refers to an object", (ADDRESS, object, ""), (U32, slot, ""),
                 (SYMBOL, name, ""), (ADDRESS, target, ""), (ADDRESS, key, ""))
/* `slot` is a static's. Paths from a root whose name is "." begin with the first slot's name. */
TELLTALE_UNTIMED(telltale_heap_snapshot_root, "heap.snapshot_root", "snapshot", "An object is a root",
                 (ADDRESS, target, ""), (ENUM, sort, telltale_heap_root_sorts), (U64, slot, ""),
                 (SYMBOL, name, ""))
TELLTALE_INSTANT(telltale_heap_snapshot_end, "heap.snapshot_end", "snapshot",
                 "A snapshot of the heap ended")

/* ---- Threads ---- */

/* Use telltale_heap_sync. */
TELLTALE_INSTANT(telltale_heap_ticket, "heap.sync", "reference",
                 "A place in the order that all threads share", (U64, ticket, ""))

/* clang-format on */

TELLTALE_INLINE void telltale_heap_move(const void* source, const void* address) {
  if (!telltale_heap_moved_gate_on_()) return;
  telltale_heap_moved(source, address);
  telltale_move_label(source, address);
}

/* Call this just after a thread acquires what others released, and just before it releases: around
 * locks, channels, safepoints, thread starts and joins. `tickets` is one counter for the process,
 * starting at 0. Events before a sync then precede those after any later sync, whatever the clocks
 * say. */
TELLTALE_INLINE void telltale_heap_sync(uint64_t* tickets) {
  if (!telltale_heap_ticket_enabled()) return;
  /* Relaxed is enough: the host's own release and acquire order two increments of one counter. */
  telltale_heap_ticket(__atomic_fetch_add(tickets, 1, __ATOMIC_RELAXED));
}

#endif

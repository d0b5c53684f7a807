/* The collector, and all that it tells Telltale.
 *
 * Objects are born in the nursery. A minor collection copies its survivors to the end of the old
 * space; a full one copies the survivors of both to a new old space. */
#include <stdlib.h>
#include <string.h>
#include <telltale/gc.h>
#include <telltale/heap.h>

#include "lisp.h"

Value stack_base[STACK_SIZE];
Value* stack_top = stack_base;

typedef struct Space {
  char* start;
  size_t used;
  size_t size;
} Space;

static Space nursery, old;
static Space condemned_old; /* Empty, except during a full collection. */
static Object** remembered; /* Old objects that may point into the nursery. */
static size_t remembered_count;

static size_t allocated, scan_interval, next_scan;
static uint32_t type_names[FORWARDED];
static uint32_t slot_names[FORWARDED][3]; /* Of the first two slots; the rest have none. */

static void* resize(void* memory, size_t size) {
  memory = realloc(memory, size);
  if (memory == NULL) fail("out of memory", "");
  return memory;
}

static Space new_space(size_t size) { return (Space){resize(NULL, size), 0, size}; }

/* Gives the old space room for `needed` bytes, and the remembered set for all of its objects. */
static void renew_old_space(size_t needed) {
  old = new_space(2 * needed + 4 * nursery.size);
  remembered = resize(remembered, old.size / 2);
}

static bool contains(const Space* space, const Object* object) {
  return (uintptr_t)object - (uintptr_t)space->start < space->used;
}

static size_t size_for(size_t length) { return sizeof(Object) + length * sizeof(Value); }

static void name_slots(Type type, const char* first, const char* second) {
  slot_names[type][0] = telltale_symbol(first);
  slot_names[type][1] = telltale_symbol(second);
  for (uint32_t slot = 0; slot < 2; ++slot) {
    telltale_heap_name(NULL, type_names[type], TELLTALE_HEAP_ELEMENT + slot,
                       slot_names[type][slot]);
  }
}

void start_memory(size_t nursery_size, size_t granularity) {
  nursery = new_space(nursery_size);
  renew_old_space(0);
  scan_interval = granularity;
  type_names[PAIR] = telltale_symbol("pair");
  type_names[VECTOR] = telltale_symbol("vector");
  type_names[CLOSURE] = telltale_symbol("closure");
  type_names[FRAME] = telltale_symbol("frame");
  name_slots(PAIR, "car", "cdr");
  name_slots(CLOSURE, "code", "frame");
  name_slots(FRAME, "parent", "names");
}

static void state_objects(const Space* space, bool with_slots) {
  for (size_t offset = 0; offset < space->used;) {
    const Object* object = (const Object*)(space->start + offset);
    offset += size_for(object->length);
    if (!with_slots)
      telltale_heap_snapshot_object(object, size_for(object->length), type_names[object->type], 0);
    for (uint32_t slot = 0; with_slots && slot < object->length; ++slot) {
      const Object* target = object_of(object->slots[slot]);
      if (target != NULL)
        telltale_heap_snapshot_reference(object, TELLTALE_HEAP_ELEMENT + slot,
                                         slot_names[object->type][slot < 2 ? slot : 2], target,
                                         NULL);
    }
  }
}

/* Garbage may be stated too, as long as its references are sound. */
void record_snapshot(void) {
  if (!telltale_heap_snapshot_begin_enabled()) return;
  telltale_heap_snapshot_begin();
  for (int with_slots = 0; with_slots <= 1; ++with_slots) {
    state_objects(&old, with_slots);
    state_objects(&nursery, with_slots);
  }
  for (const Value* root = stack_base; root != stack_top; ++root) {
    if (object_of(*root) != NULL)
      telltale_heap_snapshot_root(object_of(*root), TELLTALE_HEAP_SCANNED, 0, 0);
  }
  for (const Symbol* symbol = symbols; symbol != symbols + symbol_count; ++symbol) {
    if (object_of(symbol->global) == NULL) continue;
    telltale_heap_snapshot_root(object_of(symbol->global), TELLTALE_HEAP_STATIC,
                                (uintptr_t)&symbol->global, telltale_symbol(symbol->name));
  }
  telltale_heap_snapshot_end();
}

/* An exact point. Globals are not scanned, because every store to one is recorded. */
static void record_roots(void) {
  next_scan = allocated + scan_interval;
  if (!telltale_heap_exact_enabled()) return;
  for (const Value* root = stack_base; root != stack_top; ++root) {
    if (object_of(*root) != NULL) telltale_heap_root(object_of(*root));
  }
  telltale_heap_exact();
}

/* ---- The program's side ---- */

Object* allocate(Type type, size_t length, uint32_t site) {
  if (length == 0 || length >= nursery.size / sizeof(Value)) fail("no room for this length", "");
  const size_t size = size_for(length);
  if (nursery.used + size > nursery.size) {
    const bool full = old.used + nursery.used > old.size;
    collect(full, full ? "old space full" : "nursery full");
  } else if (allocated >= next_scan) {
    record_roots();
    if (telltale_take_heap_request()) record_snapshot();
  }
  Object* object = memset(nursery.start + nursery.used, 0, size);
  object->type = type;
  object->length = length;
  nursery.used += size;
  allocated += size;
  telltale_heap_alloc(object, size, type_names[type], site, 0);
  return object;
}

void set_slot(Object* object, size_t slot, Value value) {
  Object* target = object_of(value);
  /* A number stored over a reference loses that reference, so it counts as a store of null. */
  if (target != NULL || object_of(object->slots[slot]) != NULL) {
    telltale_heap_store_element(object, slot, target);
  }
  object->slots[slot] = value;
  if (contains(&old, object) && contains(&nursery, target) && !object->remembered) {
    object->remembered = true;
    remembered[remembered_count++] = object;
  }
}

void set_global(Symbol* symbol, Value value) {
  telltale_heap_store_static((uintptr_t)&symbol->global, object_of(value));
  symbol->global = value;
  symbol->defined = true;
}

/* ---- The collector's side. It records moves, and none of its own stores. ---- */

static void forward(Value* place) {
  Object* object = object_of(*place);
  if (!contains(&nursery, object) && !contains(&condemned_old, object)) return;
  if (object->type != FORWARDED) {
    Object* copy = memcpy(old.start + old.used, object, size_for(object->length));
    copy->remembered = false;
    old.used += size_for(object->length);
    object->type = FORWARDED;
    object->slots[0] = (Value)copy;
    telltale_heap_move(object, copy);
  }
  *place = object->slots[0];
}

static void forward_slots(Object* object) {
  for (size_t slot = 0; slot < object->length; ++slot) forward(&object->slots[slot]);
}

static void forward_roots(void) {
  telltale_span phase;
  const uint32_t name = telltale_symbol("roots");
  telltale_gc_phase_begin(&phase, name);
  for (Value* root = stack_base; root != stack_top; ++root) forward(root);
  for (size_t i = 0; i < symbol_count; ++i) forward(&symbols[i].global);
  while (remembered_count != 0) {
    Object* object = remembered[--remembered_count];
    object->remembered = false;
    forward_slots(object);
  }
  telltale_gc_phase_end(&phase, name);
}

/* Cheney's scan, from an offset in the old space. Returns how many objects it passed. */
static size_t forward_copies(size_t offset) {
  telltale_span phase;
  const uint32_t name = telltale_symbol("copy");
  telltale_gc_phase_begin(&phase, name);
  size_t count = 0;
  for (; offset < old.used; ++count) {
    Object* object = (Object*)(old.start + offset);
    forward_slots(object);
    offset += size_for(object->length);
  }
  telltale_gc_phase_end(&phase, name);
  return count;
}

static void empty(Space* space) {
  if (space->used != 0) telltale_heap_reclaim(space->start, space->used);
  space->used = 0;
}

size_t collect(bool full, const char* cause) {
  telltale_span pause, collection;
  const uint32_t why = telltale_symbol(cause);
  const int32_t generation = full ? TELLTALE_GC_FULL : 0;
  const size_t condemned = nursery.used + (full ? old.used : 0);
  telltale_gc_pause_begin(&pause, TELLTALE_GC_WORLD, why, false);
  telltale_gc_collection_begin(&collection, why, generation, condemned, 0, 0);
  record_roots();
  telltale_heap_collection_begin();

  if (full) {
    condemned_old = old;
    remembered_count = 0;
    renew_old_space(condemned);
  }
  const size_t first_copy = old.used;
  forward_roots();
  const size_t survivors = forward_copies(first_copy);
  const size_t surviving = old.used - first_copy;
  empty(&nursery);
  if (full) {
    empty(&condemned_old);
    free(condemned_old.start);
    old.size = 2 * surviving + 4 * nursery.size; /* The next full collection is due here. */
  }

  telltale_heap_collection_end(full);
  telltale_gc_collection_end(&collection, why, generation, condemned, surviving,
                             full ? 0 : surviving);
  telltale_gc_heap(0, old.used, old.size + nursery.size, 0);
  telltale_gc_allocated(allocated);
  telltale_gc_pause_end(&pause, TELLTALE_GC_WORLD, why, false);
  return survivors;
}

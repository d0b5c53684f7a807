// The `heap` domain for C++. Each function records the event of the same name in heap.h, which says
// what it means.
#pragma once

#include <cstdint>

#include "telltale/fields.hpp"
#include "telltale/heap.h"

namespace telltale::heap {

enum class Space : std::uint8_t { immortal = TELLTALE_HEAP_IMMORTAL, boot = TELLTALE_HEAP_BOOT };

// Static, as are the types that they emit.

TELLTALE_INLINE void alloc(const void* address, std::uint64_t size, Symbol type = {},
                           Symbol site = {}, Stack stack = {}) {
  telltale_heap_alloc(address, size, type.id, site.id, stack.id);
}
TELLTALE_INLINE void permanent(Space space, const void* address, std::uint64_t size,
                               Symbol type = {}, Symbol site = {}) {
  telltale_heap_permanent(address, size, type.id, site.id, static_cast<std::int64_t>(space));
}
TELLTALE_INLINE void free(const void* address) { telltale_heap_free(address); }
TELLTALE_INLINE void reclaim(const void* start, std::uint64_t size) {
  telltale_heap_reclaim(start, size);
}
TELLTALE_INLINE void move(const void* source, const void* address) {
  telltale_heap_move(source, address);
}
TELLTALE_INLINE void resize(const void* source, std::uint64_t source_size, const void* address,
                            std::uint64_t size) {
  telltale_heap_resize(source, source_size, address, size);
}
TELLTALE_INLINE void death(const void* address, std::int64_t late = 0) {
  telltale_heap_death(address, late);
}
TELLTALE_INLINE void collection_begin() { telltale_heap_collection_begin(); }
TELLTALE_INLINE void collection_end(bool complete) { telltale_heap_collection_end(complete); }

TELLTALE_INLINE void store(const void* object, std::uint32_t slot, const void* target) {
  telltale_heap_store(object, slot, target);
}
TELLTALE_INLINE void store_element(const void* object, std::uint32_t element, const void* target) {
  telltale_heap_store_element(object, element, target);
}
TELLTALE_INLINE void store_class(const void* object, const void* target) {
  telltale_heap_store_class(object, target);
}
TELLTALE_INLINE void store_static(std::uint64_t slot, const void* target) {
  telltale_heap_store_static(slot, target);
}
TELLTALE_INLINE void store_weak(const void* object, std::uint32_t slot, const void* target) {
  telltale_heap_store_weak(object, slot, target);
}
TELLTALE_INLINE void store_ephemeron(const void* object, std::uint32_t slot, const void* key,
                                     const void* target) {
  telltale_heap_store_ephemeron(object, slot, key, target);
}
TELLTALE_INLINE void clear(const void* object, std::uint32_t slot, std::uint32_t count) {
  telltale_heap_clear(object, slot, count);
}
TELLTALE_INLINE void name(const void* object, Symbol type, std::uint32_t slot, Symbol text) {
  telltale_heap_name(object, type.id, slot, text.id);
}
TELLTALE_INLINE void interior() { telltale_heap_interior(); }
TELLTALE_INLINE void copy(const void* object, std::uint32_t element, const void* source,
                          std::uint32_t source_element, std::uint32_t count) {
  telltale_heap_copy(object, element, source, source_element, count);
}
TELLTALE_INLINE void use(const void* object) { telltale_heap_use(object); }

TELLTALE_INLINE void root_add(const void* target) { telltale_heap_root_add(target); }
TELLTALE_INLINE void root_remove(const void* target) { telltale_heap_root_remove(target); }
TELLTALE_INLINE void root(const void* target) { telltale_heap_root(target); }
TELLTALE_INLINE void exact() { telltale_heap_exact(); }
TELLTALE_INLINE void enter(std::uint64_t heap) { telltale_heap_enter(heap); }
TELLTALE_INLINE void atomic_begin() { telltale_heap_atomic_begin(); }
TELLTALE_INLINE void atomic_end() { telltale_heap_atomic_end(); }
TELLTALE_INLINE void sync(std::uint64_t& tickets) { telltale_heap_sync(&tickets); }

TELLTALE_INLINE void snapshot_begin() { telltale_heap_snapshot_begin(); }
TELLTALE_INLINE void snapshot_object(const void* address, std::uint64_t size, Symbol type = {},
                                     Symbol site = {}) {
  telltale_heap_snapshot_object(address, size, type.id, site.id);
}
TELLTALE_INLINE void snapshot_reference(const void* object, std::uint32_t slot, Symbol text,
                                        const void* target, const void* key = nullptr) {
  telltale_heap_snapshot_reference(object, slot, text.id, target, key);
}
TELLTALE_INLINE void snapshot_root(const void* target,
                                   telltale_heap_root_sort sort = TELLTALE_HEAP_SCANNED,
                                   std::uint64_t slot = 0, Symbol text = {}) {
  telltale_heap_snapshot_root(target, sort, slot, text.id);
}
TELLTALE_INLINE void snapshot_end() { telltale_heap_snapshot_end(); }

}  // namespace telltale::heap

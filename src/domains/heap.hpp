// The events of telltale/heap.h as structs, for `domains::Reader` and `domains::Writer`.
#pragma once

#include <type_traits>

#include "domains/standard.hpp"
#include "telltale/heap.h"

namespace telltale::domains::heap {

#undef TELLTALE_HEAP_H
#define TELLTALE_DOMAIN "telltale/heap.h"
#include "domains/derive.inc"

using Alloc = derived::telltale_heap_alloc_fields;
using Permanent = derived::telltale_heap_permanent_fields;
using Free = derived::telltale_heap_free_fields;
using Reclaim = derived::telltale_heap_reclaim_fields;
using Move = derived::telltale_heap_moved_fields;
using Death = derived::telltale_heap_death_fields;
using CollectionBegin = derived::telltale_heap_collection_begin_fields;
using CollectionEnd = derived::telltale_heap_collection_end_fields;
using Held = derived::telltale_heap_held_fields;
using Map = derived::telltale_heap_map_fields;
using Unmap = derived::telltale_heap_unmap_fields;
using Remap = derived::telltale_heap_remap_fields;
using Protect = derived::telltale_heap_protect_fields;
using Store = derived::telltale_heap_store_fields;
using StoreElement = derived::telltale_heap_store_element_fields;
using StoreClass = derived::telltale_heap_store_class_fields;
using StoreStatic = derived::telltale_heap_store_static_fields;
using StoreWeak = derived::telltale_heap_store_weak_fields;
using Copy = derived::telltale_heap_copy_fields;
using Use = derived::telltale_heap_use_fields;
using RootAdd = derived::telltale_heap_root_add_fields;
using RootRemove = derived::telltale_heap_root_remove_fields;
using Root = derived::telltale_heap_root_fields;
using Exact = derived::telltale_heap_exact_fields;
using AtomicBegin = derived::telltale_heap_atomic_begin_fields;
using AtomicEnd = derived::telltale_heap_atomic_end_fields;
using Resize = derived::telltale_heap_resize_fields;
using StoreEphemeron = derived::telltale_heap_store_ephemeron_fields;
using Clear = derived::telltale_heap_clear_fields;
using Name = derived::telltale_heap_name_fields;
using Interior = derived::telltale_heap_interior_fields;
using Enter = derived::telltale_heap_enter_fields;
using SnapshotBegin = derived::telltale_heap_snapshot_begin_fields;
using SnapshotObject = derived::telltale_heap_snapshot_object_fields;
using SnapshotReference = derived::telltale_heap_snapshot_reference_fields;
using SnapshotRoot = derived::telltale_heap_snapshot_root_fields;
using SnapshotEnd = derived::telltale_heap_snapshot_end_fields;
using Sync = derived::telltale_heap_ticket_fields;

}  // namespace telltale::domains::heap

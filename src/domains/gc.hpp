// The events of telltale/gc.h as structs, for `domains::Reader` and `domains::Writer`.
#pragma once

#include <type_traits>

#include "domains/standard.hpp"
#include "telltale/gc.h"

namespace telltale::domains::gc {

#undef TELLTALE_GC_H
#define TELLTALE_DOMAIN "telltale/gc.h"
#include "domains/derive.inc"

using Collection = derived::telltale_gc_collection_fields;
using Generation = derived::telltale_gc_generation_fields;
using Pause = derived::telltale_gc_pause_fields;
using Caller = derived::telltale_gc_caller_fields;
using Phase = derived::telltale_gc_phase_fields;
using Worker = derived::telltale_gc_worker_fields;
using Safepoint = derived::telltale_gc_safepoint_fields;
using Arrival = derived::telltale_gc_arrival_fields;
using Heap = derived::telltale_gc_heap_fields;
using Allocated = derived::telltale_gc_allocated_fields;
using Resident = derived::telltale_gc_resident_fields;
using Finalizers = derived::telltale_gc_finalizers_fields;

}  // namespace telltale::domains::gc

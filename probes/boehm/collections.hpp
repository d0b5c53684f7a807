// Turns libgc's callbacks, and the calls in which it may collect, into the gc domain.
//
// A pause is all the time for which the collector held one thread: from the start of a collection
// to its end, for one incremental step, or while it waited for another thread's collection. The
// stop of the world, which is only the marking, is a second pause inside it.
#pragma once

#include "boehm/libgc.hpp"

namespace telltale::probe {

void prepare_to_record_collections();
/// Under libgc's lock.
void record_collection_event(GC_EventType event);
/// From the handler of libgc's suspend signal.
void record_arrival();
void record_heap_sizes();

/// Around a call in which libgc may collect or wait for a collection. Calls may nest, and may be
/// left by longjmp. Outside incremental mode they read no clock unless a collection is under way.
void enter_collector();
void leave_collector();
/// For finalizers, which run before or after the collector's work. False if the thread was not in.
bool step_out_of_collector();

}  // namespace telltale::probe

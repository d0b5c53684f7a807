// The `gc` domain's types in a writer, for importers that derive its events.
#pragma once

#include <cstdint>

#include "telltale/definition.hpp"
#include "telltale/gc.h"
#include "telltale/writer.hpp"

namespace telltale::import {

/// A running sum of sizes, which wraps below 0 if the source began in mid-run.
constexpr std::uint64_t not_negative(std::uint64_t sum) { return sum > INT64_MAX ? 0 : sum; }

struct GcTypes {
  explicit GcTypes(trace::Writer& writer)
      : collection(writer.define(trace::event_type(telltale_gc_collection_type))),
        generation(writer.define(trace::event_type(telltale_gc_generation_type))),
        pause(writer.define(trace::event_type(telltale_gc_pause_type))),
        phase(writer.define(trace::event_type(telltale_gc_phase_type))),
        heap(writer.define(trace::event_type(telltale_gc_heap_type))),
        allocated(writer.define(trace::event_type(telltale_gc_allocated_type))) {}

  trace::Writer::Type collection;
  trace::Writer::Type generation;
  trace::Writer::Type pause;
  trace::Writer::Type phase;
  trace::Writer::Type heap;
  trace::Writer::Type allocated;
};

}  // namespace telltale::import

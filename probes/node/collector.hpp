// Records the collector of the calling thread's isolate. Node-API has no hook for that, and V8's
// own ABI changes with each Node. So its functions are sought by their mangled names, which spell
// out their arguments: one that has changed is not found, and is then not called.
#pragma once

#include <cstdint>

namespace telltale::probe::node {

/// V8's numbers for the kinds of collection, which differ between versions.
struct Kinds {
  int minor = 0;
  int major = 0;
};

/// False if this V8 lacks a function. `space` is a symbol that names the isolate's heap.
bool attach_collector(std::uint32_t space, Kinds kinds);
void detach_collector();

}  // namespace telltale::probe::node

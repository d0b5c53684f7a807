// What a simulated collector is. Each has one file here, and one line in `collector_kinds`.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "analysis/lifetimes/slots.hpp"

namespace telltale::analysis::simulation {

struct Object {
  std::uint64_t serial = 0;  ///< Rises by one with each birth.
  std::uint64_t size = 0;
  lifetimes::Handle handle = 0;  ///< Small, and no other living object's.
  bool is_pretenured = false;
  bool was_there = false;  ///< Before the replay began, so it was never allocated.
};

/// One setting, and what it cost.
struct Run {
  std::optional<std::uint64_t> heap_bytes;  ///< Nothing if the heap grows as it must.
  std::uint64_t nursery_bytes = 0;

  std::uint64_t collections = 0;
  std::uint64_t full_collections = 0;
  std::uint64_t traced_bytes = 0;  ///< Copied or marked.
  std::uint64_t copied_bytes = 0;
  std::uint64_t promoted_bytes = 0;      ///< By minor collections.
  std::uint64_t largest_collection = 0;  ///< In bytes traced.
  std::uint64_t remembered_stores = 0;   ///< Of a young object into an old one.
  std::uint64_t remembered_objects = 0;  ///< That minor collections scanned.
  std::uint64_t wasted_bytes = 0;  ///< The most that was neither live nor free after a collection.
  bool out_of_memory = false;      ///< The figures stop there.

  void add_collection(std::uint64_t traced, bool copies, bool is_full) {
    ++collections;
    full_collections += is_full ? 1 : 0;
    traced_bytes += traced;
    copied_bytes += copies ? traced : 0;
    largest_collection = std::max(largest_collection, traced);
  }
};

/// Simulates all the runs of a sweep at once. It is told of events in the order in which they
/// happened, deaths included; `live` is the bytes that are reachable just before each.
class Collector {
 public:
  virtual ~Collector() = default;
  virtual void allocate(const Object& object, std::uint64_t live) = 0;
  /// One that grows is allocated anew while its old copy is live. `object` has the new size.
  virtual void resize(const Object& object, std::uint64_t old_size, std::uint64_t live) = 0;
  virtual void die(const Object& /*object*/) {}
  /// By serial; 0 is null.
  virtual void store(std::uint64_t /*holder*/, lifetimes::Slot /*slot*/, std::uint64_t /*target*/) {
  }
};

struct Policy {
  std::uint32_t tenure = 1;  ///< Minor collections that an object must survive to be promoted.
};

struct CollectorKind {
  std::string_view name;
  bool has_nursery;
  /// It fills in `runs`, which must outlast it.
  std::unique_ptr<Collector> (*make)(std::span<Run> runs, const Policy& policy);
};

extern const CollectorKind semispace, mark_sweep, generational;
inline const std::vector<const CollectorKind*> collector_kinds{&semispace, &mark_sweep,
                                                               &generational};

}  // namespace telltale::analysis::simulation

// Replays heap events over a model of the host's heap, and dates each death.
//
// Deaths happen at checkpoints: after every event outside an atomic region or, where roots are
// scanned, at exact points. There an object that lost a reference is stamped with the moment. One
// that lost its last dies at once, which needs no search and makes a later use easy to catch. The
// rest are cycles and what hangs from them; a shadow collection finds those now and then, and
// Merlin's propagation of the stamps dates them (merlin.cpp).
//
// Invariants:
//   - `references` counts the slots of living objects, the statics and the roots that hold the
//     object, and one more while it is fresh. Nothing refers to an object known to be dead.
//   - An object is in `addresses_` until the host reclaims it, and keeps its handle until it is
//     both dead and out of `addresses_`.
//   - A living object's stamp is no later than its death.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <vector>

#include "analysis/lifetimes/address_map.hpp"
#include "analysis/lifetimes/lifetime.hpp"
#include "analysis/lifetimes/slots.hpp"

namespace telltale::lifetimes {

/// None of these changes a lifetime in a trace that has no fault.
struct Tuning {
  /// Allocations between shadow collections, unless more objects than this are alive.
  std::uint64_t collection_interval = std::uint64_t{1} << 14;
  /// Objects to visit in extra collections, one at every checkpoint for as long as this lasts. A
  /// dead cycle that comes back to life is noticed only if a collection falls in between.
  std::uint64_t eager_work = std::uint64_t{1} << 18;
  /// Where the host reclaims nothing, only this many of the latest dead are kept to catch a use.
  std::size_t dead_kept = std::size_t{1} << 19;
};

/// What holds the first object of a path.
struct Root {
  enum class Kind : std::uint8_t { added, scanned, static_slot, permanent, fresh };
  Kind kind = Kind::added;
  std::uint64_t slot = 0;  ///< Of a static.
};

struct Path {
  struct Step {
    Slot slot = 0;  ///< In the object before; nothing for the first.
    Handle object = 0;
  };
  Root root;
  std::vector<Step> steps;
};

class ShadowHeap {
 public:
  ShadowHeap(const Survey& survey, Observer& observer, const Tuning& tuning = {});

  void apply(const HeapEvent& event);
  /// The same, and faster.
  void apply(std::span<const HeapEvent> events);
  /// After the last event.
  Findings finish();

  [[nodiscard]] const Moment& now() const { return now_; }
  /// Nothing has changed since the last checkpoint.
  [[nodiscard]] bool at_checkpoint() const { return at_checkpoint_; }
  [[nodiscard]] Handle find(std::uint64_t address) const { return addresses_.find(address); }
  [[nodiscard]] const Birth& birth(Handle handle) const { return at(handle).birth; }
  [[nodiscard]] Handle target(Handle handle, Slot slot) const {
    return at(handle).slots.find(slot);
  }
  /// A shortest one; with no steps if the object cannot be reached.
  [[nodiscard]] Path path_to(Handle handle) const;
  /// Always true of a scanned root, which is not known to have gone until the next exact point.
  [[nodiscard]] bool holds(const Root& root, Handle handle) const;

 private:
  enum Flag : std::uint16_t {
    alive = 1 << 0,  ///< As far as is known.
    dead = 1 << 1,   ///< With neither of these, the handle is not in use.
    rooted = 1 << 2,
    fresh = 1 << 3,
    permanent = 1 << 4,
    revivable = 1 << 5,  ///< The target of a weak reference: not dated until it is reclaimed.
    dropped = 1 << 6,    ///< In `dropped_`.
    freed = 1 << 7,      ///< While `alive`: see `frees_`.
    told = 1 << 8,       ///< Freed while reachable, and so finished already.
    faulty = 1 << 9,
    reached = 1 << 10,  ///< These two only during a collection.
    condemned = 1 << 11,
    nameless = 1 << 12,  ///< A file gave its id to another object.
  };

  struct Object {
    std::uint32_t references = 0;
    std::uint32_t roots = 0;  ///< Added and not yet removed.
    Slots slots;
    Moment stamp;  ///< Once it is dead, its death.
    std::uint64_t last_use = 0;
    std::uint64_t address = 0;
    Birth birth;
  };

  struct Free {
    Moment moment;
    std::uint64_t deadline = 0;  ///< The checkpoint by which the object should be unreachable.
  };

  struct Collection {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
  };

  static constexpr std::size_t chunk_size = std::size_t{1} << 17;
  static constexpr std::size_t lookahead = 12;  ///< Objects fetched before they are needed.
  static constexpr std::uint64_t no_deadline = ~std::uint64_t{0};
  static constexpr std::uint64_t still_reachable = ~std::uint64_t{0};

  Object& at(Handle handle) { return chunks_[handle / chunk_size][handle % chunk_size]; }
  [[nodiscard]] const Object& at(Handle handle) const {
    return chunks_[handle / chunk_size][handle % chunk_size];
  }
  [[nodiscard]] bool is(Handle handle, unsigned flags) const {
    return (flags_[handle] & flags) != 0;
  }
  void set(Handle handle, unsigned flags) { flags_[handle] |= flags; }
  void clear(Handle handle, unsigned flags) { flags_[handle] &= ~flags; }

  [[gnu::always_inline]] void prefetch(Handle handle) const {
    const auto* bytes = reinterpret_cast<const char*>(&at(handle));
    __builtin_prefetch(bytes);
    __builtin_prefetch(bytes + sizeof(Object) / 2);
    __builtin_prefetch(bytes + sizeof(Object) - 1);
  }
  void prefetch(std::span<const HeapEvent> events);

  // Objects (shadow_heap.cpp).
  Handle add_handle();
  Handle take_handle();
  void allocate(const HeapEvent& event);
  void place(Handle handle, std::uint64_t address);
  void move(std::uint64_t source, std::uint64_t address);
  void free(std::uint64_t address);
  void reclaim_range(std::uint64_t start, std::uint64_t size);
  void reclaim(Handle handle);
  void report_death(std::uint64_t address, std::int64_t late);
  void end_collection(bool complete);
  void bury(Handle handle);
  void tell_freed(Handle handle, std::uint64_t reachable_until);
  void tell_finished(Handle handle, const std::optional<Moment>& died,
                     const std::optional<Moment>& reclaimed);
  void recycle(Handle handle);
  void add_fault(Handle handle, Fault::Kind kind, std::uint64_t first, std::uint64_t second);

  // References (shadow_heap.cpp).
  Handle use(std::uint64_t address);
  Handle acquire(std::uint64_t address, Handle holder = 0);
  void drop(Handle handle);
  void stamp_soon(Handle handle);
  void end_freshness(Handle handle);
  void store(std::uint64_t object, Slot slot, std::uint64_t target);
  void store_weak(const HeapEvent& event);
  void copy(const HeapEvent& event);
  void add_root(std::uint64_t address);
  void remove_root(std::uint64_t address);
  void end_scan();

  // Deaths (merlin.cpp).
  void checkpoint();
  void kill_unreferenced();
  void housekeep();
  void collect();
  void reach(Handle handle);
  template <class Visit>
  void trace_reached(const Visit& visit);
  std::uint64_t spare_revivable();
  void condemn_unreached();
  void propagate(Handle latest);
  void collect_at_end();

  const Survey& survey_;
  Observer& observer_;
  Tuning tuning_;
  bool has_graph_;
  bool scans_;
  bool has_weak_;
  bool forgets_dead_;

  Moment now_;
  std::uint64_t serial_ = 0;
  Findings findings_;

  std::vector<BigVector<Object>> chunks_;  ///< In parts, so that growing copies nothing.
  BigVector<std::uint16_t> flags_;         ///< By handle; apart, so that a sweep reads only these.
  BigVector<Free> frees_;                  ///< By handle.
  std::size_t unused_handles_ = 0;
  Handle last_taken_ = 0;
  std::deque<Handle> kept_dead_;
  AddressMap addresses_;
  std::uint64_t living_ = 0;

  IntegerMap<std::uint64_t> statics_;
  std::vector<Handle> scanned_;   ///< By the last scan, and objects allocated since.
  std::vector<Handle> scanning_;  ///< By the scan under way.

  bool at_checkpoint_ = false;
  std::uint64_t atomic_depth_ = 0;
  std::uint64_t bytes_at_exact_point_ = 0;
  std::uint64_t serial_at_exact_point_ = 0;
  std::vector<Handle> dropped_;      ///< Lost a reference since the last checkpoint.
  std::vector<Handle> freed_early_;  ///< Freed since then, with no deadline yet.

  bool undecided_ = false;  ///< Some object may be dead, or wrongly freed, and not known to be.
  bool sparing_ = false;    ///< The last collection put off judging some object.
  std::uint64_t next_interval_;
  std::uint64_t serial_at_housekeeping_ = 0;
  std::uint64_t caught_up_ = 0;
  std::uint64_t collection_began_ = 0;
  std::vector<Collection> complete_collections_;

  std::vector<Handle> work_;
  std::vector<std::pair<std::uint64_t, Handle>> by_stamp_;
  std::vector<const Handle*> located_;
  std::vector<std::pair<Slot, Handle>> copied_;
  std::vector<std::pair<Slot, Handle>> overwritten_;
};

using ProgressReport = std::function<void(double fraction)>;

/// Replays all of a process's events.
Findings find_lifetimes(const trace::Reader& reader, const Survey& survey, Observer& observer,
                        const Tuning& tuning = {}, const ProgressReport& progress = {});

/// The slot that a store names. Throws `trace::Error` past the limits in heap.h.
Slot slot_of(const HeapEvent& event);

}  // namespace telltale::lifetimes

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
//   - A slot that is an ephemeron holds a cell: a hidden object, whose one counted reference, to
//     the value, is followed only while the key lives too (ephemerons.cpp).
//   - An object is in `addresses_` until the host reclaims it, and keeps its handle until it is
//     both dead and out of `addresses_`.
//   - A living object's stamp is no later than its death.
//   - `living_` counts the handles that are `alive`, and `unused_handles_` those with no flag that
//     are not reserved.
#pragma once

#include <cstdint>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <unordered_map>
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
  /// Of an ephemeron, its value.
  [[nodiscard]] Handle target(Handle handle, Slot slot) const;
  /// A symbol; 0 if it has none.
  [[nodiscard]] std::uint32_t name_of(Handle handle, Slot slot) const;
  /// Handles are below this.
  [[nodiscard]] std::size_t handle_limit() const { return flags_.size(); }
  /// Whatever has been touched since the last checkpoint counts as a root.
  void each_root(const std::function<void(Handle, const Root&)>& visit) const;
  /// `key` is 0 unless it is an ephemeron.
  void each_reference(Handle handle,
                      const std::function<void(Slot, Handle target, Handle key)>& visit) const;
  /// A shortest one; with no steps if the object cannot be reached.
  [[nodiscard]] Path path_to(Handle handle) const;
  /// Always true of a scanned root, which is not known to have gone until the next exact point.
  [[nodiscard]] bool holds(const Root& root, Handle handle) const;

 private:
  friend struct HeapEvent;

  enum Flag : std::uint16_t {
    alive = 1 << 0,   ///< As far as is known.
    dead = 1 << 1,    ///< And not yet reclaimed. With neither of these, the handle is not in use.
    rooted = 1 << 2,  ///< Its `roots` is above 0.
    fresh = 1 << 3,   ///< No reference to it has been recorded yet, so it counts as a root.
    permanent = 1 << 4,
    revivable = 1 << 5,  ///< The target of a weak reference: not dated until it is reclaimed.
    dropped = 1 << 6,    ///< In `dropped_`.
    freed = 1 << 7,      ///< While `alive`: see `frees_`.
    told = 1 << 8,       ///< Freed while reachable, and so finished already.
    faulty = 1 << 9,     ///< Has had its one fault.
    reached = 1 << 10,   ///< These two only during a collection.
    condemned = 1 << 11,
    nameless = 1 << 12,  ///< A file gave its id to another object.
    cell = 1 << 13,
    conditional = 1 << 14,  ///< A cell, or a key. Only a collection dates it.
  };

  struct Object {
    std::uint32_t references = 0;
    std::uint32_t roots = 0;  ///< Added and not yet removed.
    Slots slots;
    Moment stamp;  ///< It was reachable until this, at least; exactly, once it is dead.
    std::uint64_t last_use = 0;  ///< A position.
    std::uint64_t address = 0;   ///< Its latest.
    Birth birth;
  };

  struct Free {
    Moment moment;
    std::uint64_t deadline = 0;  ///< The checkpoint by which the object should be unreachable.
  };

  struct Ephemeron {
    Handle key = 0;
    Handle value = 0;
  };

  /// Of the host, by positions.
  struct Collection {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
  };

  /// Of one of the host's heaps.
  struct Scan {
    /// By the last scan, and objects allocated since. With several heaps also those that have lost
    /// a reference since, as another heap's exact point says nothing of this one's roots.
    std::vector<Handle> found;
    std::vector<Handle> finding;  ///< By the scan under way.
    std::uint64_t last_serial = 0;
    std::optional<std::uint64_t> collection_began;  ///< The host's, if one is under way.
    std::vector<Collection> complete_collections;
  };

  static constexpr std::size_t chunk_size = std::size_t{1} << 17;
  static constexpr std::size_t lookahead = 12;  ///< Objects fetched before they are needed.
  static constexpr std::size_t prefetched_events = 64;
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
    for (std::size_t line = 0; line < sizeof(Object); line += 64) __builtin_prefetch(bytes + line);
    __builtin_prefetch(bytes + sizeof(Object) - 1);
  }
  void prefetch(std::span<const HeapEvent> events);
  /// In one store. `now_` is copied 16 bytes at a time, and a load that spans two stores must wait
  /// until they, and every store before them, have reached the cache.
  void move_now(std::uint64_t position, std::uint64_t bytes) {
    using Pair [[gnu::vector_size(16)]] = std::uint64_t;
    static_assert(offsetof(Moment, position) == 0 && offsetof(Moment, bytes) == 8);
    const Pair both{position, bytes};
    std::memcpy(static_cast<void*>(&now_), &both, sizeof both);
  }

  // Events (operations.cpp). Those that may change a reference end with `references_changed`.
  void on(const op::Alloc& alloc);
  void on(const op::Permanent& birth);
  void on(const op::Free& free);
  void on(const op::Reclaim& range);
  void on(const op::Move& move);
  void on(const op::Death& death);
  void on(const op::CollectionBegin& begin);
  void on(const op::CollectionEnd& end);
  void on(const op::Store& store);
  void on(const op::StoreElement& store);
  void on(const op::StoreClass& store);
  void on(const op::StoreStatic& store);
  void on(const op::StoreWeak& store);
  void on(const op::Copy& copy);
  void on(const op::Use& mention);
  void on(const op::RootAdd& root);
  void on(const op::RootRemove& root);
  void on(const op::Root& root);
  void on(const op::Exact& point);
  void on(const op::AtomicBegin& begin);
  void on(const op::AtomicEnd& end);
  void on(const op::Sync& /*sync*/) {}
  void on(const op::Resize& resize);
  void on(const op::Clear& range);
  void on(const op::Name& name);
  void on(const op::Interior& /*declaration*/) {}
  void on(const op::Enter& enter);
  void on(const op::SnapshotBegin& /*begin*/) { on(op::AtomicBegin{}); }
  void on(const op::SnapshotObject& object) { allocate(birth_of(object)); }
  void on(const op::SnapshotReference& reference);
  void on(const op::SnapshotRoot& root);
  void on(const op::SnapshotEnd& end);
  void references_changed();
  [[nodiscard]] std::uint16_t current_heap() const;

  // Ephemerons (ephemerons.cpp).
  void on(const op::StoreEphemeron& store);
  [[nodiscard]] std::vector<Handle> cells_of(Handle handle) const;
  void reach_through_ephemerons(Handle handle, bool sparing);
  /// For an object that has just been dated: gives the values that thereby lose their reference.
  std::vector<Handle> break_ephemerons(Handle handle);

  // Objects (objects.cpp).
  Handle add_handle();
  void reserve_handles();
  Handle take_handle();
  void allocate(const Birth& birth);
  void place(Handle handle, std::uint64_t address);
  void forget_start(Handle handle);
  void reclaim(Handle handle);
  void bury(Handle handle);
  void tell_freed(Handle handle, std::uint64_t reachable_until);
  void tell_finished(Handle handle, const std::optional<Moment>& died,
                     const std::optional<Moment>& reclaimed);
  void recycle(Handle handle);
  void add_fault(Handle handle, Fault::Kind kind, std::uint64_t first, std::uint64_t second);

  // References (references.cpp).
  [[nodiscard]] Handle containing(std::uint64_t address) const;
  Handle use(std::uint64_t address);
  Handle acquire(std::uint64_t address, Handle holder = 0);
  void drop(Handle handle);
  /// For a reference that the program gave up, and that it may have copied to a root first.
  void lose(Handle handle);
  void stamp_soon(Handle handle);
  void end_freshness(Handle handle);
  void tell_store(Handle holder, Slot slot, Handle held);
  void set_slot(std::uint64_t object, Slot slot, std::uint64_t target);
  void copy_slots(Handle source, Slot from, Handle holder, Slot to, std::uint32_t count);

  // Deaths (merlin.cpp).
  void checkpoint();
  void kill_unreferenced();
  void housekeep();
  void forget_oldest_dead();
  void catch_up();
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
  const bool has_graph_;
  const bool scans_;
  const bool has_weak_;
  const bool forgets_dead_;  ///< The host reclaims nothing, so the dead would pile up.
  const bool has_heaps_;
  const bool has_interior_;
  const bool tells_stores_;

  Moment now_;
  std::uint64_t serial_ = 0;  ///< Of the latest object.
  Findings findings_;

  std::vector<BigVector<Object>> chunks_;  ///< In parts, so that growing copies nothing.
  BigVector<std::uint16_t> flags_;         ///< By handle; apart, so that a sweep reads only these.
  BigVector<Free> frees_;                  ///< By handle.
  std::size_t unused_handles_ = 0;
  std::vector<Handle> reserved_;  ///< For the next objects, so that they can be fetched ahead.
  std::size_t next_reserved_ = 0;
  Handle last_reserved_ = 0;
  std::deque<Handle> kept_dead_;  ///< With `forgets_dead_`: the oldest first.
  AddressMap addresses_;
  std::uint64_t living_ = 0;

  IntegerMap<std::uint64_t> statics_;
  std::vector<Scan> heaps_{1};
  std::map<std::uint64_t, std::uint16_t> heap_numbers_{{0, 0}};
  std::unordered_map<trace::StreamId, std::uint16_t> entered_;
  trace::StreamId stream_ = 0;
  /// With `has_interior_`: the same as `addresses_`, in order.
  std::map<std::uint64_t, Handle> starts_;
  std::unordered_map<Handle, Ephemeron> ephemerons_;  ///< By cell.
  std::unordered_map<Handle, std::set<Handle>> cells_by_key_;
  std::unordered_map<Handle, IntegerMap<Slot>> object_names_;
  std::unordered_map<std::uint32_t, IntegerMap<Slot>> type_names_;

  bool at_checkpoint_ = false;
  std::uint64_t atomic_depth_ = 0;
  std::uint64_t bytes_at_exact_point_ = 0;
  std::vector<Handle> dropped_;      ///< Lost a reference since the last checkpoint.
  std::vector<Handle> freed_early_;  ///< Freed since then, with no deadline yet.

  bool undecided_ = false;  ///< Some object may be dead, or wrongly freed, and not known to be.
  bool sparing_ = false;    ///< The last collection put off judging some object.
  std::uint64_t next_interval_;  ///< Allocations from the last housekeeping to the next.
  std::uint64_t serial_at_housekeeping_ = 0;
  std::uint64_t caught_up_ = 0;  ///< Every death before this many bytes has been told.

  // These hold nothing from one event to the next. They are members to keep their memory.
  std::vector<Handle> to_trace_;  ///< Whose slots a collection has yet to follow.
  std::vector<Handle> unreached_;
  std::vector<std::pair<std::uint64_t, Handle>> by_stamp_;  ///< The condemned.
  std::vector<Handle> in_range_;                            ///< Of a heap.reclaim.
  std::vector<std::pair<Slot, Handle>> copied_;             ///< These two by a heap.copy.
  std::vector<std::pair<Slot, Handle>> overwritten_;
};

using ProgressReport = std::function<void(double fraction)>;

/// Replays all of a process's events.
Findings find_lifetimes(const trace::Reader& reader, const Survey& survey, Observer& observer,
                        const Tuning& tuning = {}, const ProgressReport& progress = {});

/// These throw `trace::Error` past the limits in heap.h. `count` elements must fit from `element`.
Slot field_slot(std::uint32_t field);
Slot element_slot(std::uint32_t element, std::uint32_t count = 1);
/// As many of `count` as there are fields, or elements, from `first` on.
std::uint32_t slots_from(Slot first, std::uint32_t count);

}  // namespace telltale::lifetimes

// What is found out about each object, and who is told.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/lifetimes/slots.hpp"
#include "analysis/lifetimes/survey.hpp"

namespace telltale::lifetimes {

struct Moment {
  std::uint64_t position = 0;  ///< Of an event: see HeapEvents.
  std::uint64_t bytes = 0;     ///< Allocated so far.
  trace::Time time = 0;
};

/// An `existing` object is an ordinary one whose birth was not seen: a snapshot stated it.
enum class Space : std::uint8_t { ordinary, immortal, boot, existing };

struct Birth {
  std::uint64_t serial = 0;   ///< From 1, in the order of allocation.
  std::uint64_t address = 0;  ///< Its first.
  std::uint64_t size = 0;
  std::uint64_t bytes = 0;  ///< Allocated just before it.
  trace::Time time = 0;
  std::uint32_t type = 0;
  std::uint32_t site = 0;
  std::uint32_t stack = 0;
  Handle handle = 0;  ///< No other object has it until this one has died.
  std::uint64_t latest_size = 0;
  std::uint16_t heap = 0;  ///< Counts the process's heaps.
  Space space = Space::ordinary;

  [[nodiscard]] bool is_permanent() const {
    return space == Space::immortal || space == Space::boot;
  }
  [[nodiscard]] bool counts_as_allocated() const {
    return space == Space::ordinary || space == Space::immortal;
  }
};

/// As far as the event says: without its place in the order, or its moment.
inline Birth birth_of(const op::Alloc& alloc) {
  return {.address = alloc.address,
          .size = alloc.size,
          .type = alloc.type,
          .site = alloc.site,
          .stack = alloc.stack};
}
inline Birth birth_of(const op::Permanent& birth) {
  return {.address = birth.address,
          .size = birth.size,
          .type = birth.type,
          .site = birth.site,
          .space = birth.space == TELLTALE_HEAP_BOOT ? Space::boot : Space::immortal};
}

inline Birth birth_of(const op::SnapshotObject& object) {
  return {.address = object.address,
          .size = object.size,
          .type = object.type,
          .site = object.site,
          .space = Space::existing};
}

/// What users call the object.
inline std::uint64_t id_of(const Birth& birth, const Survey& survey) {
  return survey.imported() ? birth.address : birth.serial;
}

struct Lifetime {
  Birth birth;
  std::uint64_t last_address = 0;
  std::optional<Moment> died;  ///< Never after `reclaimed`. Absent for a survivor.
  std::optional<Moment> reclaimed;
};

/// Births come in order. Deaths do not, since a cycle is found dead some time afterwards.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void born(const Birth& /*birth*/) {}
  virtual void died(const Birth& /*birth*/, const Moment& /*moment*/) {}
  /// `moment` is just before it; `birth` has the new size.
  virtual void resized(const Birth& /*birth*/, std::uint64_t /*old_size*/,
                       const Moment& /*moment*/) {}
  /// Only if it `wants_stores`. Objects are given by serial; null and an ephemeron by 0.
  virtual void stored(std::uint64_t /*holder*/, Slot /*slot*/, std::uint64_t /*target*/) {}
  [[nodiscard]] virtual bool wants_stores() const { return false; }
  /// Every death before this many bytes has been told.
  virtual void caught_up(std::uint64_t /*bytes*/) {}
  /// Once for each object, when there is no more to learn of it.
  virtual void finished(const Lifetime& /*lifetime*/) {}
};

/// Two events that contradict each other: a barrier or a root is missing in the host.
struct Fault {
  enum class Kind : std::uint8_t { used_after_death, freed_while_reachable };

  Kind kind = Kind::used_after_death;
  Birth object;
  /// Positions. The death and the use; or the free and an event before which the object was still
  /// reachable, which is 0 if it was so to the end.
  std::uint64_t first = 0;
  std::uint64_t second = 0;
};

/// What a replay saw, apart from lifetimes.
struct Findings {
  static constexpr std::size_t faults_kept = 20;

  std::vector<Fault> faults;
  std::uint64_t faulty_objects = 0;
  std::uint64_t unknown_objects = 0;         ///< Mentions of an address that holds no known object.
  std::uint64_t unmatched_removals = 0;      ///< Of a root that was not added.
  std::uint64_t never_referenced = 0;        ///< Survivors for that reason alone.
  std::uint64_t shared_ids = 0;              ///< A file gave a living object's id to another.
  std::uint64_t granularity = 0;             ///< The most bytes allocated between two exact points.
  std::uint64_t after_last_exact_point = 0;  ///< Bytes.
  std::uint64_t complete_collections = 0;
  std::uint64_t kept_by_complete_collections = 0;  ///< Dead objects that outlasted one.
  std::uint64_t shadow_collections = 0;
  bool forgot_dead = false;  ///< So an unknown object may be one long dead.

  void add(const Fault& fault) {
    if (++faulty_objects <= faults_kept) faults.push_back(fault);
  }
};

}  // namespace telltale::lifetimes

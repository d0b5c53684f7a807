// One recording, as its host holds it. What the watcher needs too is in the ring's header.
#pragma once

#include <pthread.h>

#include "guest/recorder/catalogue/catalogue.hpp"
#include "guest/recorder/config.hpp"
#include "guest/recorder/drain/host_output.hpp"
#include "guest/recorder/drain/link.hpp"
#include "guest/recorder/host.hpp"
#include "guest/recorder/pool/ring_storage.hpp"

namespace telltale::recorder {

/// Hints about the pool that only writers use.
struct alignas(64) PoolHints {
  ring::Shared<std::uint64_t> spared{};  ///< Quiet streams' chunks passed over in this lap.
  ring::Shared<bool> cannot_grow{};      ///< Until the next housekeeping.
  ring::Shared<std::uint64_t> next_slot_to_reuse{};
  ring::Shared<std::uint64_t> fiber_slots{};
};

/// The watcher of a recording with output callbacks, which only a thread of the host can call.
struct DrainThread {
  ring::Shared<bool> running{};
  ring::Shared<bool> stopping{};
  bool is_joinable = false;  ///< For start and stop.
  pthread_t handle{};
};

struct alignas(64) Upkeep {
  ring::Shared<bool> in_housekeeping{};
  ring::Shared<std::int64_t> next_housekeeping{};
  ring::Shared<std::int64_t> last_trigger{};
};

struct Recording {
  /// With its ring made and filled in, but known to no other thread. Null, with errno set, on
  /// failure.
  static Recording* create(const telltale_options& options, const Recording* parent);
  /// For one that was never published.
  void discard();

  /// Adds to the ring's catalogue alone, as the entry is about this recording only. Under a Shield.
  template <class Entry>
  void add_own_entry(const Entry& entry) {
    ring::EntryLog log = ring.catalogue();
    const auto place = log.begin(Entry::tag, format::record_size_bound(entry), storage);
    if (!place) {
      header().refused.add(1);
      return;
    }
    // A reader passes over the zeros that follow the members.
    format::ByteWriter payload(place->payload);
    format::put_record(payload, entry);
    log.commit(*place);
  }

  [[nodiscard]] ring::Header& header() const { return ring.header(); }
  [[nodiscard]] ring::ClockState& clock() const { return ring.header().clock; }
  /// Whether someone else would drain a full ring, if only in time.
  [[nodiscard]] bool has_watcher() const {
    return link.is_attached() || drain_thread.running.get();
  }
  /// Whether the calling thread, finding the ring full, should write some of it out.
  [[nodiscard]] bool writer_may_drain() const {
    const bool must_drop = config.drop_when_full && (has_watcher() || config.has_callbacks());
    return !config.ring_mode && !must_drop && !this_thread.in_output;
  }

  ring::Ring ring;
  std::uint32_t generation = 0;  ///< Counts the process's recordings.
  pid_t pid = 0;
  CatalogueProgress catalogue_copied{};
  ring::Shared<bool> takes_events{};
  PoolHints pool;
  DrainThread drain_thread;
  Upkeep upkeep;
  Config config;
  Link link;
  RingStorage storage;
  HostOutput output{*this};
};

}  // namespace telltale::recorder

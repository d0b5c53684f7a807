// One recording: its ring, its output and the state that its threads share.
#pragma once

#include <pthread.h>

#include "guest/recorder/config.hpp"
#include "guest/recorder/drain/output.hpp"
#include "guest/recorder/host.hpp"
#include "guest/recorder/pool/ring_storage.hpp"
#include "guest/recorder/recording_clock.hpp"
#include "guest/recorder/warnings.hpp"

namespace telltale::recorder {

/// Hints about the pool. None is needed for correctness, so none is in the ring.
struct alignas(64) PoolHints {
  ring::Shared<std::int64_t> free{};     ///< Unused or drained chunks.
  ring::Shared<std::int64_t> backlog{};  ///< Full chunks.
  ring::Shared<std::uint64_t> spared{};  ///< Quiet streams' chunks passed over in this lap.
  ring::Shared<bool> cannot_grow{};      ///< Until the next tick.
  ring::Shared<std::uint64_t> next_slot_to_reuse{};
};

struct alignas(64) DrainThread {
  ring::Shared<bool> running{};
  ring::Shared<bool> stopping{};
  ring::Shared<std::uint32_t> asleep{};     ///< A futex.
  ring::Shared<std::uint32_t> has_begun{};  ///< A futex.
  pthread_t handle{};
  pthread_t companion{};
  WarningRelay warnings;
};

struct alignas(64) Upkeep {
  ring::Shared<bool> in_progress{};  ///< Whoever sets this has the rest, and the clock's checks.
  ring::Shared<std::int64_t> next_tick{};
  std::uint64_t ticks = 0;
  std::int64_t next_second = 0;
  std::uint64_t seconds = 0;
  std::int64_t sync_written_until = 0;
  std::int64_t next_rotation_attempt = 0;

  ring::Shared<bool> snapshot_wanted{};
  ring::Shared<bool> in_snapshot{};
  ring::Shared<std::int64_t> last_trigger{};
  ring::Shared<std::uint64_t> last_snapshot_number{};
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
    const Scratch scratch;
    if (!scratch.ok()) return;
    format::ByteWriter payload(scratch.workspace().rows());
    format::put_record(payload, entry);
    if (payload.ok()) ring.catalogue().append(Entry::tag, payload.written(), storage);
  }

  [[nodiscard]] bool holds(const ring::Slot* slot) const {
    return reinterpret_cast<std::uintptr_t>(slot) -
               reinterpret_cast<std::uintptr_t>(ring.memory().data()) <
           ring.memory().size();
  }
  /// Whether the calling thread, finding the ring full, should write some of it out.
  [[nodiscard]] bool writer_may_drain() const {
    const bool must_drop =
        config.drop_when_full && (drain_thread.running.get() || config.has_callbacks());
    return !config.ring_mode && !must_drop && !this_thread.in_output;
  }

  ring::Ring ring;
  RecordingClock clock;
  std::uint64_t id = 0;
  std::uint32_t generation = 0;  ///< Counts the process's recordings.
  pid_t pid = 0;
  std::uint64_t catalogue_copied = 0;
  ring::Shared<bool> takes_events{};
  PoolHints pool;
  DrainThread drain_thread;
  Upkeep upkeep;
  Config config;
  RingStorage storage;
  Output output;
};

}  // namespace telltale::recorder

// The first part of a ring: what it is, and all the state that the host and the watcher share
// besides the events themselves. docs/ring.md says who may write each word.
#pragma once

#include "guest/os/system.hpp"
#include "guest/ring/clock_state.hpp"
#include "guest/ring/entry_log.hpp"
#include "guest/ring/kind_rules.hpp"

namespace telltale::ring {

constexpr std::uint64_t ring_magic = 0x474e49524c4c4554;  // "TELLRING"
constexpr std::uint64_t layout_version = 2;

struct Geometry {
  std::uint64_t chunk_size;
  std::uint64_t chunk_count;
  std::uint64_t slot_count;
  std::uint64_t catalogue_size;
  std::uint64_t meter_cell_count;
  std::uint64_t label_levels;
  std::uint64_t keep_area_size;
  std::uint64_t keep_area_count;
};

struct Rotation {
  std::uint64_t size;
  std::int64_t age;
  std::uint64_t keep;

  [[nodiscard]] bool is_on() const { return size != 0 || age != 0; }
};

/// What never changes. Whoever maps a ring works from a copy.
struct Constants {
  Geometry geometry;
  std::uint64_t recording;
  std::int64_t pid;
  std::uint64_t process_flags;
  Rotation rotation;
};

/// An offset that belongs to one file of the recording. A writer who is late for a rotation can
/// neither read nor move the next file's.
class FileMark {
 public:
  /// 0 for another file's.
  [[nodiscard]] std::uint64_t get(std::uint64_t generation) const {
    const std::uint64_t word = word_.load();
    return word >> value_bits == tagged(generation, 0) >> value_bits ? word & largest : 0;
  }
  void reset(std::uint64_t generation, std::uint64_t value) {
    word_.store(tagged(generation, value));
  }
  bool replace(std::uint64_t generation, std::uint64_t expected, std::uint64_t value) {
    return word_.replace(tagged(generation, expected), tagged(generation, value));
  }

 private:
  static constexpr int value_bits = 48;
  static constexpr std::uint64_t largest = (std::uint64_t{1} << value_bits) - 1;
  static std::uint64_t tagged(std::uint64_t generation, std::uint64_t value) {
    return generation << value_bits | std::min(value, largest);
  }

  Shared<std::uint64_t> word_;
};

/// The file that the ring drains into.
struct TraceState {
  /// One for the current generation, and one for the last or the next.
  struct File {
    Shared<std::uint64_t> device;
    Shared<std::uint64_t> inode;
    Shared<std::uint64_t> writers;  ///< The host's threads that may be appending to it.

    [[nodiscard]] FileIdentity identity() const { return {device.get(), inode.get()}; }
  };

  Shared<std::uint64_t> generation;  ///< Rises when another file takes over.
  std::array<File, 2> files;
  FileMark catalogue_written;          ///< The file has the ring's entries before this.
  FileMark least_size;                 ///< It has been seen this large, so if smaller it was cut.
  Shared<std::uint64_t> last_index;    ///< Its latest index segment. A guess, always verified.
  Shared<std::uint64_t> opening_size;  ///< Of what every file begins with.
  Shared<std::int64_t> covers_from;
  Shared<std::uint32_t> has_new_events;  ///< Since sync points were last written.
  Shared<std::uint32_t> may_be_torn;     ///< The watcher died, perhaps in the middle of a write.
  Shared<std::uint64_t> parts_made;
  Shared<std::uint64_t> snapshots_made;
  SharedText<1024> path;  ///< Empty if the host takes the output itself.

  [[nodiscard]] FileIdentity identity() const {
    return files[generation.load() % 2].identity();  // Pairs with the store in publish_file.
  }
};

/// Who is doing the periodic work. The host's threads may drain chunks without being the tender.
enum class Tender : std::uint32_t { nobody, host, watcher };

struct Tending {
  Shared<Tender> tender;             ///< A lock that nobody waits for. It guards the second group.
  Shared<std::int64_t> watcher_due;  ///< When the watcher will have been here again; 0 if none.
  Shared<std::uint32_t> asleep;      ///< The watcher needs waking. A futex, for the drain thread.
  Shared<std::uint32_t> snapshot_wanted;
  Shared<std::uint32_t> ended;  ///< The host has stopped this recording.

  Shared<std::uint64_t> ticks;
  Shared<std::int64_t> next_tick;
  Shared<std::int64_t> next_second;
  Shared<std::int64_t> next_rotation_attempt;
  Shared<std::int64_t> sync_written_until;
  Shared<std::uint64_t> meter_rows_written;
};

/// What has gone wrong outside the host's sight. See notices.hpp.
enum class Notice : std::uint8_t { clock, snapshot, rotation, truncated, deleted, ring_removed };
constexpr std::size_t notice_count = 6;

/// A forked child that could make no recording, and had only its parent's ring to say so in.
struct Unreached {
  Shared<std::int64_t> pid;  ///< Set last.
  Shared<std::uint32_t> error;
  SharedText<16> name;
};

struct Header {
  Shared<std::uint64_t> magic;  ///< Set last.
  std::uint64_t version;
  Constants constants;

  alignas(64) Shared<std::uint64_t> hand;  ///< Goes round the pool, offering chunks.
  // Hints, which err upwards if whoever moves a chunk dies before counting it.
  Shared<std::int64_t> free_chunks;      ///< Unused or drained.
  Shared<std::int64_t> backlog;          ///< Full, in stream mode.
  Shared<std::uint64_t> hints_in_doubt;  ///< See recount_hints.

  alignas(64) Shared<std::uint64_t> slots_used;
  Shared<std::uint64_t> last_stream;
  Shared<std::uint64_t> label_levels_used;
  Shared<std::uint64_t> last_label_serial;
  Shared<std::uint64_t> keep_areas_used;
  Shared<std::uint64_t> meter_cells_used;
  Shared<std::uint64_t> meter_stream;  ///< For the rows that are made from the cells.
  Shared<std::uint32_t> meter_type;
  EntryLog::State catalogue;

  // As in format::CloseHead.
  alignas(64) Shared<std::uint64_t> dropped;
  Shared<std::uint64_t> unwritten;
  Shared<std::uint64_t> overwritten;
  Shared<std::uint64_t> refused;
  Shared<std::uint64_t> write_error;
  /// Open spans that have no place in an OpenSpans. They are lost if they never end.
  Shared<std::int64_t> unlisted_spans;

  alignas(64) Tending tending;
  Shared<std::uint64_t> watcher_place;  ///< By which the watcher finds this ring among its own.
  /// An errno that the host's next flush or stop must give, as events that it wrote are gone.
  Shared<std::uint32_t> unreported_loss;
  std::array<Shared<std::uint32_t>, notice_count> notices;  ///< 0, or one more than an errno.
  Shared<std::uint64_t> unreached_count;
  std::array<Unreached, 16> unreached;

  alignas(64) TraceState trace;
  ClockState clock;
  KindRules rules;
  Shared<std::uint32_t> heap_snapshot_wanted;  ///< `ctl` sets it, and the host clears it.
};

}  // namespace telltale::ring

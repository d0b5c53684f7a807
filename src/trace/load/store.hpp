// What a Reader knows once it has seen the head of every block. Bodies stay in their files.
//
// Blocks come in any order, so loading has steps:
//   1. load       gathers each recording's catalogue and the heads of its blocks;
//   2. place      makes processes and runs of the recordings, and puts them on a time axis;
//   3. settle     chooses the blocks to read, and accounts for the sequence numbers that are
//   absent;
//   4. add_up     works out bounds, totals and warnings.
// A Reader takes them once and a Follower in every round. Between rounds only `warnings`,
// `late_damage` and labels change, each under its own lock.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <unordered_map>

#include "trace/load/catalogue.hpp"
#include "trace/load/clock.hpp"
#include "trace/load/labels.hpp"
#include "trace/load/late_damage.hpp"
#include "trace/load/walk.hpp"
#include "trace/load/warnings.hpp"

namespace telltale::trace {

struct RunCount {
  std::uint16_t tag;
  std::uint16_t count;
};

/// Which events a block holds.
struct Contents {
  Place place;
  std::uint64_t first_sequence = 0;
  std::uint32_t first_run = 0;  ///< In `Store::run_counts`.
  std::uint16_t run_count = 0;
  std::uint16_t count = 0;

  [[nodiscard]] std::uint64_t end_sequence() const { return first_sequence + count; }
};

/// An events block as it was found.
struct Head : Contents {
  std::uint64_t anchor = 0;
  std::uint64_t min_ticks = 0;
  std::uint64_t max_ticks = 0;
  std::int64_t min_given = 0;
  std::int64_t max_given = 0;
};

/// An events block that is to be read. Every type in it is defined.
struct Block : Contents {
  /// `lead` of a block whose first untimed events take the time of the timed one after them.
  static constexpr Time lead_from_next = earliest_time;

  Time from = 0;  ///< Bounds of its events, inclusive.
  Time to = 0;
  Time lead = 0;                  ///< For untimed events with no timed one before them here.
  std::uint64_t floor_ticks = 0;  ///< No stamp in ticks counts as earlier; 0 if nothing is known.
  StreamId stream = 0;
  std::uint16_t skip = 0;  ///< So many of its first events were taken from another block.
};

struct SequenceRange {
  std::uint64_t first = 0;
  std::uint64_t end = 0;
};

/// One stream of a recording, under the recording's own id for it.
struct Track {
  // What loading has found.
  std::uint64_t own_id = 0;
  std::vector<Head> heads;  ///< Those not yet settled.
  std::optional<Head> open_spans;
  std::vector<SequenceRange> damaged;
  std::map<std::uint64_t, std::uint64_t> dropped_before;  ///< By sequence, where it rises.
  std::uint64_t end = 0;                  ///< So many events are known to have been numbered.
  std::uint64_t earlier_end = 0;          ///< The same, as of a follower's last round.
  std::optional<std::uint64_t> ring_end;  ///< The same, by the ring alone.
  std::string name;
  std::uint64_t named_at = 0;  ///< The end of the block that gave the name.
  std::uint64_t thread = 0;
  bool labels = false;         ///< It holds changes of label, and never becomes a Stream.
  bool predates_ring = false;  ///< It is known to have begun before the ring was read.

  // What is settled. Each sequence number below `next` is either in one Block or counted in
  // `absent`.
  std::optional<StreamId> id;  ///< From its first block or loss.
  std::uint64_t next = 0;
  std::uint64_t absent = 0;
  std::uint64_t found_before_gap = 0;  ///< Events that have an absent one after them.
  std::uint64_t dropped = 0;           ///< These never had a number.
  std::uint64_t floor_ticks = 0;
  Time floor_time = earliest_time;        ///< Holds even if the clock is fitted again.
  std::optional<Time> last_time;          ///< Where the last block that has a time ends.
  std::optional<FileIdentity> last_file;  ///< Of the last block, unless that came from a ring.
  std::size_t first_block = 0;            ///< Its part of `Store::blocks`.
  std::size_t end_block = 0;
};

/// All the blocks with one recording id, from however many files.
struct Recording {
  // What loading has found.
  std::uint64_t id = 0;
  std::size_t index = 0;     ///< In `Store::recordings`.
  std::string file;          ///< The name of the first that holds it.
  std::vector<Input> files;  ///< All that do. A follower keeps no list.
  bool stands_in = false;    ///< For a foreign file, which its stored warnings name already.
  std::uint16_t format_version = 0;  ///< The highest of its blocks.
  Catalogue catalogue;
  std::vector<Place> catalogue_blocks;
  std::map<std::uint64_t, Track> tracks;
  format::CloseHead close;  ///< The largest of each count.
  Ending ending = Ending::excerpt;
  bool ring_mode = false;
  bool some_excerpt = false;  ///< A file says that it holds a part on purpose.
  bool some_whole = false;    ///< A file says that it holds everything.
  bool growing = false;       ///< A follower expects more of it.
  /// Periods, by the monotonic clock, that lie between its files and in none of them.
  std::vector<std::pair<std::int64_t, std::int64_t>> uncovered;
  /// Damage in a file whose ring was read. Unless events are missing, it is a write that was never
  /// finished.
  std::vector<std::pair<const Source*, Damage>> suspected;

  // Where it is placed.
  ProcessId process = 0;
  RunId run = 0;
  std::optional<Time> shift;  ///< From its monotonic clock to the reader's time. Set once.
  Clock clock;

  // Sums over what is settled.
  std::map<TypeId, std::uint64_t> events_by_type;
  std::uint64_t dropped = 0;
  std::uint64_t missing = 0;  ///< Events that were numbered, and are lost.
  std::uint64_t overwritten = 0;
  std::uint64_t found_before_gaps = 0;
  std::uint64_t missing_labels = 0;
  Time first_time = latest_time;
  Time last_time = earliest_time;
  bool has_ticks = false;
  bool has_labels = false;

  std::vector<Place> label_blocks;
  std::size_t labels_kept = 0;  ///< When a follower last forgot some.
  mutable Labels labels;        ///< Use `Store::labels_of`.
  mutable std::mutex labels_mutex;
  mutable std::atomic<bool> labels_ready = false;

  /// Takes what one file says: its process flags and how it ends.
  void note_file(std::uint64_t flags, Ending file_ending);
  [[nodiscard]] bool is_excerpt() const { return some_excerpt && !some_whole; }
  /// A watcher wrote it, about a process that may have a recording of its own.
  [[nodiscard]] bool is_observed() const { return !catalogue.property("observed").empty(); }
  /// Without one in the catalogue, what can be guessed of it.
  [[nodiscard]] format::ProcessEntry entry() const;
  [[nodiscard]] Time covers_from() const;
  /// The start and the end of what the inputs hold of it, before any correction.
  [[nodiscard]] std::pair<Time, Time> bounds() const;
  [[nodiscard]] std::uint64_t lost() const;
  [[nodiscard]] std::uint64_t all_overwritten() const;
};

/// What one process is made of.
struct Makeup {
  Recording* main = nullptr;     ///< Its own or, if it has none, a watcher's.
  Recording* watcher = nullptr;  ///< Beside its own. The two have no symbol or stack id in common.
};

struct StreamOrigin {
  Recording* recording = nullptr;
  Track* track = nullptr;
};

/// What a copy needs to know of a Gap.
struct GapPlace {
  const Recording* recording = nullptr;
  std::uint64_t sequence = 0;  ///< Of the event after it.
};

/// What the reader's time counts from.
struct Axis {
  std::optional<std::int64_t> wall_origin;
  std::map<std::string_view, Time> shift_by_boot;  ///< From outside any time namespace.
};

struct Store {
  static Reader new_reader() { return Reader(std::make_unique<Store>()); }
  static Store& of(Reader& reader) { return *reader.store_; }
  static const Store& of(const Reader& reader) { return *reader.store_; }

  ReaderOptions options;
  std::set<std::uint64_t> only;  ///< Unless it is empty, the recordings to load.
  bool verified = false;         ///< Loading tested the checksum of every block.

  std::vector<std::unique_ptr<Source>> sources;
  SharedNames names;
  std::vector<std::unique_ptr<Recording>> recordings;  ///< In the order that they were found.
  std::unordered_map<std::uint64_t, Recording*> recording_by_id;
  std::vector<RunCount> run_counts;
  std::vector<Block> blocks;   ///< Each stream's together, by sequence.
  std::map<RunId, Axis> axes;  ///< Only that of run 0, unless each run has its own.

  // What the Reader shows, each with what lies behind it.
  std::vector<Run> runs;
  std::vector<Process> processes;
  std::vector<Makeup> makeups;
  std::vector<Stream> streams;
  std::vector<StreamOrigin> origins;
  std::vector<Gap> gaps;
  std::vector<GapPlace> gap_places;  ///< For the first gaps: those that settling found.
  Totals totals;
  mutable Warnings warnings;
  mutable LateDamage late_damage;

  Recording& recording(std::uint64_t id, const Source& first_seen_in);
  [[nodiscard]] const Recording& recording_of(const Block& block) const {
    return *origins[block.stream].recording;
  }
  [[nodiscard]] std::span<const RunCount> runs_of(const Contents& block) const {
    return std::span(run_counts).subspan(block.first_run, block.run_count);
  }
  [[nodiscard]] TypeId type_of(const Block& block, RunCount run) const {
    return *recording_of(block).catalogue.types.find(run.tag & format::row_type_mask);
  }
  /// Calls `add(type, count)` for each run. A head does not say of which types the skipped events
  /// are, so with several runs only the sum is sure.
  void count_by_head(const Block& block, auto&& add) const {
    std::uint64_t skip = block.skip;
    for (const RunCount run : runs_of(block)) {
      const std::uint64_t skipped = std::min<std::uint64_t>(skip, run.count);
      skip -= skipped;
      add(type_of(block, run), run.count - skipped);
    }
  }
  /// Loads them on first use.
  const Labels& labels_of(const Recording& recording) const;
};

}  // namespace telltale::trace

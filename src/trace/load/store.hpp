// What a Reader knows once it has seen the head of every block. Bodies stay in their files.
//
// Loading goes in two steps, because blocks come in any order: `FileLoader` gathers catalogues and
// heads, and then `settle` chooses the blocks to read and gives them their place in time.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <unordered_map>

#include "trace/load/catalogue.hpp"
#include "trace/load/clock.hpp"
#include "trace/load/labels.hpp"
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

/// An events block that is to be read.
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
  // What was found.
  std::uint64_t own_id = 0;
  std::vector<Head> heads;
  std::optional<Head> open_spans;
  std::vector<SequenceRange> damaged;
  std::map<std::uint64_t, std::uint64_t> dropped_before;  ///< By sequence, where it rises.
  std::uint64_t end = 0;                  ///< So many events are known to have been numbered.
  std::uint64_t earlier_end = 0;          ///< The same, as of a follower's last round.
  std::optional<std::uint64_t> ring_end;  ///< The same, by the ring alone.
  std::uint64_t named_at = 0;
  std::string name;
  std::uint64_t thread = 0;
  bool labels = false;
  bool predates_ring = false;  ///< It is known to have begun before the ring was read.

  // What is settled.
  std::optional<StreamId> id;
  std::uint64_t next = 0;  ///< The first sequence number not yet placed.
  std::uint64_t floor_ticks = 0;
  Time floor_time = earliest_time;  ///< Holds even if the clock is fitted again.
  std::optional<Time> last_time;
  std::uint64_t events = 0;
  std::uint64_t dropped = 0;
  std::uint64_t missing = 0;
  std::uint64_t absent = 0;  ///< Sequence numbers below `next` that were not found, lost or not.
  std::uint64_t before_gap = 0;  ///< Events that were found, and have such a number after them.
};

/// What a copy needs to know of a Gap.
struct GapPlace {
  std::uint64_t sequence = 0;  ///< Of the event after it.
  bool dropped = false;        ///< Its events have no sequence numbers.
};

struct Recording {
  std::uint64_t id = 0;
  ProcessId process = 0;
  RunId run = 0;
  std::string file;
  std::vector<Input> files;  ///< All that hold it.
  bool stands_in = false;    ///< For a foreign file, which its stored warnings name already.
  Catalogue catalogue;
  std::vector<Place> catalogue_blocks;
  std::map<std::uint64_t, Track> tracks;
  Clock clock;
  std::optional<Time> shift;  ///< From its monotonic clock to the reader's time.

  format::CloseHead close;  ///< The largest of each count.
  Ending ending = Ending::excerpt;
  bool ring_mode = false;
  bool some_excerpt = false;  ///< A file says that it holds a part on purpose.
  bool some_whole = false;    ///< A file says that it holds everything.
  /// Periods, by the monotonic clock, that lie between its files and in none of them.
  std::vector<std::pair<std::int64_t, std::int64_t>> uncovered;
  /// Damage in a file whose ring was read. Unless events are missing, it is a write that was never
  /// finished.
  std::vector<std::pair<const Source*, Fault>> suspected;

  // Over the blocks settled so far.
  std::uint64_t dropped = 0;
  std::uint64_t missing = 0;  ///< Events that were numbered, and are lost.
  std::uint64_t overwritten = 0;
  std::uint64_t before_gaps = 0;
  std::uint64_t missing_labels = 0;
  Time first_time = latest_time;
  Time last_time = earliest_time;
  std::map<TypeId, std::uint64_t> events_by_type;
  bool has_ticks = false;
  bool has_labels = false;
  bool growing = false;  ///< A follower expects more of it.

  std::vector<Place> label_blocks;
  std::size_t labels_kept = 0;  ///< When a follower last forgot some.
  mutable Labels labels;
  mutable std::mutex labels_mutex;
  mutable std::atomic<bool> labels_ready = false;

  /// Takes what one file says: its process flags and how it ends.
  void note_file(std::uint64_t flags, Ending file_ending);
  [[nodiscard]] bool is_excerpt() const { return some_excerpt && !some_whole; }
  /// Without one in the catalogue, what can be guessed of it.
  [[nodiscard]] format::ProcessEntry entry() const;
  [[nodiscard]] Time covers_from() const;
  [[nodiscard]] std::uint64_t lost() const;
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
  std::vector<std::unique_ptr<Source>> sources;
  SharedNames names;
  std::vector<std::unique_ptr<Recording>> recordings;  ///< By ProcessId.
  std::unordered_map<std::uint64_t, Recording*> recording_by_id;
  std::vector<RunCount> run_counts;
  std::vector<Block> blocks;  ///< By stream, then sequence.

  std::map<RunId, Axis> axes;                 ///< Only that of run 0, unless each run has its own.
  std::vector<std::uint64_t> own_stream_ids;  ///< By StreamId.

  std::vector<Run> runs;
  std::vector<Process> processes;
  std::vector<Stream> streams;
  std::vector<Gap> gaps;
  std::vector<GapPlace> gap_places;  ///< For each of `gaps` that a stream accounts for.
  Totals totals;
  mutable Warnings warnings;

  Recording& recording(std::uint64_t id, const Source& first_seen_in);
  [[nodiscard]] const Recording& recording_of(const Block& block) const {
    return *recordings[streams[block.stream].process];
  }
  [[nodiscard]] std::span<const RunCount> runs_of(const Contents& block) const {
    return std::span(run_counts).subspan(block.first_run, block.run_count);
  }
  /// Loads them on first use.
  const Labels& labels_of(const Recording& recording) const;
};

}  // namespace telltale::trace

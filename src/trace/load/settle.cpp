#include "trace/load/settle.hpp"

#include <bit>
#include <cassert>
#include <tuple>

#include "trace/load/runs.hpp"
#include "trace/scan/block_decoder.hpp"

namespace telltale::trace {
namespace {

/// The kinds of stamp among a block's events.
struct StampKinds {
  bool ticks = false;
  bool given = false;
  bool untimed = false;
};

class TrackSettler {
 public:
  TrackSettler(Store& store, Recording& recording, Track& track)
      : store_(store), recording_(recording), clock_(recording.clock), track_(track) {}

  void settle(const Horizon& horizon) {
    std::vector<Head>& heads = track_.heads;
    const auto in_order = [](const Head& a, const Head& b) {
      return std::pair(a.first_sequence, b.count) < std::pair(b.first_sequence, a.count);
    };
    if (!std::is_sorted(heads.begin(), heads.end(), in_order)) {
      std::stable_sort(heads.begin(), heads.end(), in_order);
    }
    const std::size_t first_block = store_.blocks.size();
    set_aside_unreadable(horizon);
    std::sort(track_.damaged.begin(), track_.damaged.end(),
              [](const SequenceRange& a, const SequenceRange& b) { return a.first < b.first; });

    if (horizon.last) {
      for (const Head& head : std::exchange(heads, {})) {
        if (head.first_sequence > std::max(track_.next, horizon.known)) break;
        take(head);
      }
      finish(horizon);
    } else {
      take_known(horizon);
    }
    place_untimed_start(first_block);
    publish(first_block);
    assert(track_.absent <= track_.next && track_.found_before_gap <= track_.next - track_.absent);
  }

 private:
  /// Nothing if one of its types is not defined.
  [[nodiscard]] std::optional<StampKinds> stamp_kinds(const Head& head) const {
    StampKinds kinds;
    for (const RunCount run : store_.runs_of(head)) {
      const TypeId* type = recording_.catalogue.types.find(run.tag & format::row_type_mask);
      if (type == nullptr) return std::nullopt;
      const bool stamped = store_.names.layout(*type).has_stamp(run.tag);
      const bool given = (run.tag & format::row_given) != 0;
      kinds.given = kinds.given || given;
      kinds.ticks = kinds.ticks || (stamped && !given);
      kinds.untimed = kinds.untimed || !stamped;
    }
    return kinds;
  }

  bool is_unreadable(const Head& head) {
    if (track_.labels || stamp_kinds(head)) return false;
    store_.warnings.add(head.place, "this events block has a type that is not defined");
    return true;
  }

  void set_aside_unreadable(const Horizon& horizon) {
    std::erase_if(track_.heads, [&](const Head& head) {
      const bool due = horizon.last || head.end_sequence() <= horizon.known;
      if (!due || !is_unreadable(head)) return false;
      track_.damaged.push_back({head.first_sequence, head.end_sequence()});
      return true;
    });
  }

  /// Leaves the heads that reach past what is known, and those that may have to wait for them.
  void take_known(const Horizon& horizon) {
    std::vector<Head> left;
    for (const Head& head : track_.heads) {
      const bool gap_may_close =
          horizon.waits || (!left.empty() && left[0].first_sequence < head.first_sequence);
      if (head.end_sequence() > horizon.known ||
          (head.first_sequence > track_.next && gap_may_close)) {
        left.push_back(head);
      } else {
        take(head);
      }
    }
    track_.heads = std::move(left);
  }

  void take(const Head& head) {
    if (track_.labels) {
      // Copies of label changes are told by their serials, so every block is read.
      recording_.label_blocks.push_back(head.place);
      recording_.labels_ready = false;
      recording_.has_labels = true;
      note_absent(head.first_sequence, std::nullopt, false);
      track_.next = std::max(track_.next, head.end_sequence());
    } else if (head.end_sequence() > track_.next) {
      add_block(head);
      track_.next = head.end_sequence();
    }
  }

  void add_block(const Head& head) {
    assert(!track_.labels);
    const StampKinds kinds = stamp_kinds(head).value_or(StampKinds{});
    Block block{head, latest_time, earliest_time, Block::lead_from_next};
    const auto cover = [&](Time time) {
      block.from = std::min(block.from, time);
      block.to = std::max(block.to, time);
    };
    block.skip = static_cast<std::uint16_t>(std::max(track_.next, head.first_sequence) -
                                            head.first_sequence);
    block.floor_ticks = std::max(track_.floor_ticks, head.anchor);
    if (block.floor_ticks != 0) {
      block.lead = std::max(track_.floor_time, clock_.from_ticks(block.floor_ticks));
    } else if (track_.last_time) {
      block.lead = *track_.last_time;
    }
    if (kinds.ticks) {
      track_.floor_ticks = std::max(block.floor_ticks, head.max_ticks);
      cover(clock_.from_ticks(head.min_ticks));
      track_.floor_time = std::max(track_.floor_time, clock_.from_ticks(track_.floor_ticks));
      cover(track_.floor_time);
      recording_.has_ticks = true;
    } else {
      track_.floor_ticks = block.floor_ticks;
    }
    if (kinds.given) {
      cover(clock_.from_monotonic(head.min_given));
      cover(clock_.from_monotonic(head.max_given));
    }
    if (kinds.untimed && block.lead != Block::lead_from_next) cover(block.lead);

    block.stream = stream_id();
    const bool has_time = block.from <= block.to;
    const Source& source = *head.place.source;
    const auto file = source.path().empty() ? std::nullopt : std::optional(source.identity());
    const auto& drops = track_.dropped_before;
    if (head.first_sequence > track_.next ||
        (!drops.empty() && drops.begin()->first <= head.first_sequence)) {
      const auto until = has_time ? std::optional(end_of_gap_before(block)) : std::nullopt;
      note_absent(head.first_sequence, until, file && track_.last_file && file != track_.last_file);
      note_dropped(head.first_sequence, until);
    }
    if (has_time) track_.last_time = block.to;
    track_.last_file = file;
    store_.blocks.push_back(block);
  }

  void finish(const Horizon& horizon) {
    // In a running process, what looks like damage at the end is a block being written.
    for (const SequenceRange& range : track_.damaged) {
      if (recording_.ending != Ending::running) track_.end = std::max(track_.end, range.end);
    }
    track_.end = std::max(track_.next, std::min(track_.end, horizon.known));
    const std::optional<Head> open = std::exchange(track_.open_spans, std::nullopt);
    if (open && open->first_sequence == track_.end && open->count != 0 && !track_.labels &&
        !is_unreadable(*open)) {
      add_block(*open);
    }
    note_absent(track_.end, std::nullopt, false);
    note_dropped(~std::uint64_t{0}, std::nullopt);
    track_.damaged = {};
  }

  /// How many of [first, end) were in damaged blocks. Calls come in rising order.
  std::uint64_t damaged_among(std::uint64_t first, std::uint64_t end) {
    std::uint64_t count = 0;
    for (; next_damaged_ < track_.damaged.size(); ++next_damaged_) {
      const SequenceRange& range = track_.damaged[next_damaged_];
      const std::uint64_t from = std::max(first, range.first);
      const std::uint64_t to = std::min(end, range.end);
      if (from < to) count += to - from;
      if (range.end > end) break;
      first = std::max(first, to);
    }
    return count;
  }

  /// Whether the events between the track's last one and `until` were in a missing file. Blocks are
  /// written late and out of order, so they need not have happened in that file's time. Events that
  /// may as well lie before the first file or after the last do not count.
  [[nodiscard]] bool in_missing_part(std::optional<Time> until) const {
    if (recording_.uncovered.empty() || track_.labels) return false;
    const auto& entry = recording_.catalogue.process;
    const bool from_start = entry && entry->covers_from <= entry->monotonic_start;
    const bool to_end = recording_.ending != Ending::excerpt;
    const std::optional<Time> from = track_.last_time;
    const Time first_missing = clock_.from_monotonic(recording_.uncovered.front().first);
    const Time last_missing = clock_.from_monotonic(recording_.uncovered.back().second);
    const bool not_before_first =
        from_start || (from && (*from >= recording_.covers_from() ||
                                until.value_or(latest_time) >= first_missing));
    const bool not_after_last = to_end || (until && from.value_or(earliest_time) <= last_missing);
    return not_before_first && not_after_last;
  }

  /// A snapshot says that it covers the recording from its start, but holds only what the ring did.
  /// A cut, which names no ring, holds all of its window.
  [[nodiscard]] bool covers_less_than_it_says() const {
    const format::ProcessEntry entry = recording_.entry();
    return entry.covers_from <= entry.monotonic_start && !entry.ring_path.empty();
  }

  /// Accounts for the events from `track_.next` to `end`, which are not there. Each is lost, or
  /// overwritten, or left out of an excerpt on purpose.
  void note_absent(std::uint64_t end, std::optional<Time> until, bool between_files) {
    if (end <= track_.next) return;
    const std::uint64_t count = end - track_.next;
    const bool expected = recording_.ring_mode ||
                          (recording_.is_excerpt() && !between_files && !in_missing_part(until));
    const std::uint64_t damaged = damaged_among(track_.next, end);
    const std::uint64_t lost = expected ? damaged : count;
    assert(damaged <= count);
    const std::uint64_t found = track_.next - track_.absent;
    track_.absent += count;
    track_.next = end;
    if (track_.labels) return count_up(recording_.missing_labels, lost);

    recording_.found_before_gaps += found - std::exchange(track_.found_before_gap, found);
    count_up(recording_.missing, lost);
    if (lost != 0)
      add_loss(lost, damaged != 0 ? Gap::Cause::damaged : Gap::Cause::missing, until, end);
    if (lost == count) return;
    if (recording_.ring_mode) {
      count_up(recording_.overwritten, count - lost);
      add_gap(count - lost, Gap::Cause::overwritten, until, end);
    } else if (covers_less_than_it_says()) {
      add_gap(0, Gap::Cause::between_files, until, end);
    }
  }

  void note_dropped(std::uint64_t sequence, std::optional<Time> until) {
    auto& counts = track_.dropped_before;
    const auto after = counts.upper_bound(sequence);
    if (after == counts.begin() || track_.labels) return;
    const std::uint64_t dropped = std::max(track_.dropped, std::prev(after)->second);
    counts.erase(counts.begin(), after);
    count_up(recording_.dropped, dropped - track_.dropped);
    if (dropped != track_.dropped) {
      add_loss(dropped - track_.dropped, Gap::Cause::dropped, until,
               std::min(sequence, track_.next));
    }
    track_.dropped = dropped;
  }

  /// A stream that has nothing else is listed for its losses.
  void add_loss(std::uint64_t events, Gap::Cause cause, std::optional<Time> until,
                std::uint64_t sequence) {
    const StreamId stream = stream_id();
    count_up(store_.streams[stream].lost, events);
    add_gap(events, cause, until, sequence);
  }

  /// An unknown bound is left at the end of time, for `add_up` to bring in.
  void add_gap(std::uint64_t events, Gap::Cause cause, std::optional<Time> until,
               std::uint64_t sequence) {
    const Time from = track_.last_time.value_or(earliest_time);
    const Time to = until.value_or(latest_time);
    store_.gap_places.push_back({&recording_, sequence});
    store_.gaps.push_back(
        {recording_.process, track_.id, std::min(from, to), std::max(from, to), events, cause});
  }

  StreamId stream_id() {
    if (!track_.id) {
      track_.id = static_cast<StreamId>(store_.streams.size());
      store_.streams.push_back({.process = recording_.process,
                                .name = {},
                                .key = std::rotl(recording_.id, 32) + track_.own_id,
                                .start = latest_time,
                                .end = earliest_time,
                                .observed = recording_.is_observed()});
      store_.origins.push_back({&recording_, &track_});
    }
    return *track_.id;
  }

  /// Blocks of untimed events with nothing before them take the time of the next that has one.
  void place_untimed_start(std::size_t first_block) {
    const auto blocks = std::span(store_.blocks).subspan(first_block);
    const auto timed = std::find_if(blocks.begin(), blocks.end(),
                                    [](const Block& block) { return block.from <= block.to; });
    if (timed == blocks.begin()) return;
    const Time time = timed != blocks.end() ? first_time(*timed) : recording_.covers_from();
    for (auto block = blocks.begin(); block != timed; ++block) {
      block->from = block->to = block->lead = time;
    }
  }

  /// When its first event happened or, if that is a span, ended.
  Time first_time(const Block& block) {
    Rows rows;
    BlockDecoder(store_).decode(block, Selection(store_, {.fields = 0}), rows);
    for (const Batch& batch : rows.batches) {
      const Event first{&batch, 0};
      if (first.sequence() == block.first_sequence + block.skip) {
        return first.time() + first.duration();
      }
    }
    return block.from;
  }

  /// Not `block.from`, since a long span may have begun before the gap did. Nor always the first
  /// event's time: one that was given may be from long ago, so the clock is believed first.
  Time end_of_gap_before(const Block& block) {
    Rows rows;
    BlockDecoder(store_).decode(block, Selection(store_, {.fields = 0}), rows);
    std::optional<std::tuple<bool, std::uint64_t, Time>> first;
    for (const Batch& batch : rows.batches) {
      for (Event event{&batch, 0}; event.row < batch.size; ++event.row) {
        const Time end = event.time() + event.duration();
        if (end < track_.last_time.value_or(earliest_time)) continue;
        const std::tuple rank(batch.given, event.sequence(), end);
        first = std::min(first.value_or(rank), rank);
        break;
      }
    }
    return first ? std::get<Time>(*first) : block.to;
  }

  void count_events(const Block& block) {
    std::vector<std::uint64_t>& by_type = store_.totals.events_by_type;
    const auto add = [&](TypeId type, std::uint64_t count) {
      by_type[type] += count;
      recording_.events_by_type[type] += count;
      store_.streams[block.stream].events += count;
      store_.totals.events += count;
    };
    Rows rows;
    if (block.skip != 0 && block.run_count != 1) {
      BlockDecoder(store_).decode(block, Selection(store_, {.fields = 0, .times = false}), rows);
    }
    if (rows.batches.empty()) store_.count_by_head(block, add);
    for (const Batch& batch : rows.batches) add(batch.type, batch.size);
  }

  void publish(std::size_t first_block) {
    store_.totals.events_by_type.resize(store_.names.types().size());
    for (const Block& block : std::span(store_.blocks).subspan(first_block)) {
      count_events(block);
      Stream& stream = store_.streams[block.stream];
      stream.start = std::min(stream.start, block.from);
      stream.end = std::max(stream.end, block.to);
      recording_.first_time = std::min(recording_.first_time, block.from);
      recording_.last_time = std::max(recording_.last_time, block.to);
    }
    if (!track_.id) return;
    Stream& stream = store_.streams[*track_.id];
    if (stream.start > stream.end) stream.start = stream.end = recording_.covers_from();
    stream.name = track_.name;
    stream.thread = static_cast<std::int64_t>(track_.thread);
    if (first_block == store_.blocks.size()) return;
    track_.first_block = first_block;
    track_.end_block = store_.blocks.size();
  }

  Store& store_;
  Recording& recording_;
  const Clock& clock_;
  Track& track_;
  std::size_t next_damaged_ = 0;
};

/// The file was read after the ring, and may have later blocks but not yet those between. A stream
/// that the ring did not show had either left it, and is all in the file, or had not begun.
Horizon horizon_while_running(const Track& track) {
  if (track.ring_end) return {*track.ring_end};
  return track.predates_ring ? Horizon{} : Horizon{0};
}

}  // namespace

void settle(Store& store, Recording& recording, Track& track, const Horizon& horizon) {
  TrackSettler(store, recording, track).settle(horizon);
}

void settle_all(Store& store) {
  std::size_t head_count = 0;
  for (const auto& recording : store.recordings) {
    recording->catalogue.seal();
    for (const auto& [id, track] : recording->tracks) head_count += track.heads.size() + 1;
  }
  store.blocks.reserve(head_count);
  place_recordings(store);
  for (const auto& recording : store.recordings) {
    describe(store, *recording);
    for (auto& [id, track] : recording->tracks) {
      const bool running = recording->ending == Ending::running;
      settle(store, *recording, track, running ? horizon_while_running(track) : Horizon{});
    }
  }
  add_up(store);
  add_process_gaps(store);
}

}  // namespace telltale::trace

// Copies keep stamps, sync points and every process, so that times come out the same. Processes are
// all introduced at the start and all closed at the end, so that a copy cut short misses none
// without saying so.
#include <map>
#include <unordered_set>

#include "guest/format/catalogue_builder.hpp"
#include "guest/format/checksum.hpp"
#include "trace/declarations.hpp"
#include "trace/write/block_file.hpp"
#include "trace/write/recode.hpp"

namespace telltale::trace {
namespace {

using format::EntryTag;

/// Passes events blocks on in the encoding that was asked for.
class EncodingSink final : public format::BlockSink {
 public:
  EncodingSink(BlockFile& file, Encoding encoding) : file_(file), encoding_(encoding) {}

  bool write(format::Bytes block) override {
    const format::Bytes encoded = transcoder_.transcode(block, encoding_);
    return !encoded.empty() && file_.write(encoded);
  }

 private:
  BlockFile& file_;
  Encoding encoding_;
  Transcoder transcoder_;
};

class Copier {
 public:
  Copier(const Store& store, const std::string& path, const CopyOptions& options)
      : store_(store),
        window_(store, {.from = options.from, .to = options.to}),
        is_cut_(options.from != earliest_time || options.to != latest_time),
        file_(path, BlockFile::Appears::when_closed),
        sink_(file_, options.archive ? Encoding::archive : Encoding::plain),
        rows_(sink_),
        decoder_(store),
        entries_(format::CatalogueBuilder::buffer_size),
        copied_(store.recordings.size()),
        kept_end_(store.streams.size()) {}

  void copy_contents() {
    for (const auto& recording : store_.recordings) copy_catalogue(*recording, false);
    for (const Block* block : window_.blocks(store_)) copy_block(*block);
    copy_losses();
    for (const auto& recording : store_.recordings) {
      if (!is_cut_) copy_stream_ends(*recording);
      if (recording->has_labels) copy_labels(*recording);
      copy_catalogue(*recording, true);
      carry_holes_and_run(*recording);
    }
  }

  void close() {
    carry_warnings();
    for (const auto& recording : store_.recordings) {
      if (recording == store_.recordings.back()) {
        file_.close(recording->id, close_head(*recording));
      } else {
        file_.end_recording(recording->id, close_head(*recording));
      }
    }
  }

 private:
  /// What went into the copy, of one recording.
  struct Copied {
    Time earliest = latest_time;
    std::uint64_t dropped = 0;
    std::uint64_t missing = 0;
    /// By the monotonic clock: when events are absent that its blocks will not show to be.
    std::multimap<std::int64_t, std::int64_t> holes;
  };

  /// From a time as it was recorded to the monotonic clock.
  [[nodiscard]] std::int64_t within_window(const Recording& recording, Time time) const {
    return recording.clock.to_monotonic(std::max(recorded(recording, window_.from),
                                                 std::min(time, recorded(recording, window_.to))));
  }

  [[nodiscard]] Time recorded(const Recording& recording, Time time) const {
    return as_recorded(store_.processes[recording.process].correction, time);
  }

  void put_process(const Recording& recording, format::CatalogueBuilder& out) const {
    if (!recording.catalogue.process) return;
    format::ProcessEntry entry = *recording.catalogue.process;
    entry.ring_path = {};
    entry.flags = recording.is_excerpt() || is_cut_ ? format::process_excerpt : 0;
    if (recording.ring_mode && !is_cut_) entry.flags |= format::process_ring_mode;
    if (is_cut_) {
      entry.covers_from =
          within_window(recording, std::max(recording.bounds().first, recording.covers_from()));
    }
    out.add(entry);
  }

  /// The second time, only what no event can be read without.
  void copy_catalogue(const Recording& recording, bool again) {
    format::CatalogueBuilder out(entries_, recording.id, file_);
    put_process(recording, out);
    std::unordered_set<std::uint64_t> seen;
    for (const Place& place : recording.catalogue_blocks) {
      const auto block = block_reader_.read(place);
      if (!block) {
        store_.warnings.add(place, "this catalogue block is damaged");
        continue;
      }
      for_each_entry(block->body(), [&](EntryTag tag, format::Bytes payload) {
        const bool vital = tag == EntryTag::type || tag == EntryTag::sync;
        if (tag == EntryTag::process || (again && !vital)) return;
        if (seen.insert(format::checksum(payload, static_cast<std::uint64_t>(tag))).second) {
          out.add(tag, payload);
        }
      });
    }
    out.flush();
  }

  [[nodiscard]] const Track& track_of(StreamId stream) const {
    return *store_.origins[stream].track;
  }

  [[nodiscard]] static format::StreamState state_of(const Track& track, std::uint64_t sequence) {
    return {.stream = track.own_id,
            .flags = track.labels ? format::stream_labels : 0,
            .thread = track.thread,
            .first_sequence = sequence,
            .name = track.name};
  }

  /// Losses are left to `copy_losses`. The anchor takes over from the blocks that are cut away.
  [[nodiscard]] format::StreamState state_of(const Block& block, std::uint64_t flags) const {
    format::StreamState state = state_of(track_of(block.stream), block.first_sequence);
    state.flags = flags;
    state.anchor = block.floor_ticks;
    return state;
  }

  void copy_block(const Block& block) {
    // With no anchor, untimed events may owe their time to a block that is cut away.
    const bool has_anchor = block.floor_ticks != 0 || !has_untimed(block);
    const bool stands_alone = !is_cut_ || (window_.keeps_all_of(block) && has_anchor);
    if (block.skip != 0 || !stands_alone) return copy_part(block);
    const auto stored = block_reader_.read(block.place);
    const auto head = stored ? format::parse_events_head(stored->head()) : std::nullopt;
    if (!head ||
        !sink_.write(with_state(*stored, *head, state_of(block, head->state.flags), resealed_))) {
      return lose(block);
    }
    note_kept(block, block.from, block.end_sequence());
  }

  [[nodiscard]] bool has_untimed(const Block& block) const {
    return std::ranges::any_of(store_.runs_of(block), [&](RunCount run) {
      return !store_.names.layout(store_.type_of(block, run)).has_stamp(run.tag);
    });
  }

  void lose(const Block& block) {
    store_.warnings.add(block.place, damaged_events_text);
    count_up(copied_[store_.recording_of(block).index].missing, block.count - block.skip);
  }

  void note_kept(const Block& block, Time start, std::uint64_t end_sequence) {
    Time& earliest = copied_[store_.recording_of(block).index].earliest;
    earliest = std::min(earliest, start);
    kept_end_[block.stream] = end_sequence;
  }

  /// Each unbroken series of kept events becomes a block, so that they keep their numbers.
  void copy_part(const Block& block) {
    const auto stored = decoder_.stored(block);
    if (!stored) return lose(block);
    const Recording& recording = store_.recording_of(block);
    const bool open_spans = (stored->state.flags & format::stream_open_spans) != 0;
    format::StreamState state = state_of(block, stored->state.flags);
    bool in_series = false;
    bool timed_in_series = false;
    for (const Event& event : in_stream_order(*stored->rows, block)) {
      const BlockDecoder::Run& run = stored->runs[event.batch - stored->rows->batches.data()];
      std::uint64_t stamp = stored->stamps[run.first + event.row];
      const bool keep = event.sequence() - block.first_sequence >= block.skip &&
                        (!is_cut_ || window_.keeps(event.time(), event.duration()));
      if (keep && !in_series) {
        if (!open_spans) state.first_sequence = event.sequence();
        rows_.start(recording.id, state);
        timed_in_series = false;
      } else if (!keep && in_series && !open_spans) {
        rows_.finish();
      }
      in_series = keep || (in_series && open_spans);
      if (keep) {
        std::uint16_t tag = run.tag;
        const bool borrows = run.stamps == BlockDecoder::Run::Stamps::none;
        if (borrows && !timed_in_series &&
            (state.anchor == 0 ||
             recording.clock.from_ticks(state.anchor) != recorded(recording, event.time()))) {
          tag |= format::row_given;
          stamp = static_cast<std::uint64_t>(
              recording.clock.to_monotonic(recorded(recording, event.time())));
        }
        timed_in_series = timed_in_series || !borrows;
        rows_.add(tag, *run.layout, stamp, stored->lengths[run.first + event.row], event);
        note_kept(block, event.time(), event.sequence() + 1);
      }
      if (run.stamps == BlockDecoder::Run::Stamps::ticks)
        state.anchor = std::max(state.anchor, stamp);
    }
    if (in_series) rows_.finish();
  }

  static std::vector<Event> in_stream_order(const Rows& rows, const Block& block) {
    std::vector<Event> events(block.count);
    for (const Batch& batch : rows.batches) {
      for (std::size_t row = 0; row < batch.size; ++row) {
        events[batch.sequences[row] - block.first_sequence] = {&batch, row};
      }
    }
    return events;
  }

  /// A cut keeps the losses that may have fallen in its window.
  void copy_losses() {
    std::vector<std::uint64_t> dropped(store_.streams.size());
    for (std::size_t i = 0; i < store_.gaps.size(); ++i) {
      const Gap& gap = store_.gaps[i];
      const bool outside = is_cut_ && (gap.to < window_.from || gap.from >= window_.to);
      if (outside || gap.cause == Gap::Cause::skipped) continue;
      const bool settled = i < store_.gap_places.size();
      const Recording& recording =
          settled ? *store_.gap_places[i].recording : *store_.makeups[gap.process].main;
      Copied& copied = copied_[recording.index];
      if (gap.cause != Gap::Cause::dropped) {
        if (settled && !gap.overwritten()) count_up(copied.missing, gap.events);
        // In an excerpt, absent sequence numbers mean nothing.
        const bool silent = is_cut_ || (recording.is_excerpt() && !recording.ring_mode);
        if (silent) {
          copied.holes.emplace(within_window(recording, recorded(recording, gap.from)),
                               within_window(recording, recorded(recording, gap.to)));
        }
        continue;
      }
      if (!settled || !gap.stream) continue;
      count_up(copied.dropped, gap.events);
      const Track& track = track_of(*gap.stream);
      format::StreamState state =
          state_of(track, std::min(store_.gap_places[i].sequence, track.end));
      state.dropped = dropped[*gap.stream] += gap.events;
      put_state(recording, state);
    }
  }

  void put_state(const Recording& recording, const format::StreamState& state) {
    rows_.start(recording.id, state);
    rows_.finish();
  }

  /// Only an empty block can say that a stream's last events are absent.
  void copy_stream_ends(const Recording& recording) {
    for (const auto& [id, track] : recording.tracks) {
      const std::uint64_t kept = track.id ? kept_end_[*track.id] : 0;
      if (kept < track.end) put_state(recording, state_of(track, track.end));
    }
  }

  void copy_labels(const Recording& recording) {
    if (is_cut_) return copy_labels_in_window(recording);
    for (const Place& place : recording.label_blocks) {
      const auto block = block_reader_.read(place);
      if (!block || !sink_.write(block->bytes)) {
        store_.warnings.add(place, damaged_events_text);
      }
    }
  }

  void copy_labels_in_window(const Recording& recording) {
    // A span that began before the window takes its labels from then.
    const Time from = std::min(window_.from, copied_[recording.index].earliest);
    const auto needed_later = [&](const format::LabelChange& change) {
      const auto track = recording.tracks.find(change.stream);
      return track != recording.tracks.end() && track->second.id &&
             change.sequence < kept_end_[*track->second.id];
    };
    const auto track = std::find_if(recording.tracks.begin(), recording.tracks.end(),
                                    [](const auto& each) { return each.second.labels; });
    rows_.start(recording.id, state_of(track->second, 0));
    const std::vector<Labels::Version>& versions = store_.labels_of(recording).versions();
    for (std::size_t i = 0; i < versions.size(); ++i) {
      if (Labels::is_over(versions, i, from)) continue;
      const Labels::Version& version = versions[i];
      if (version.time < window_.to || needed_later(version.change)) rows_.add(version.change);
    }
    rows_.finish();
  }

  /// The copy's bytes are sound, so it has to say in words that the inputs' were not.
  void carry_warnings() {
    format::CatalogueBuilder out(entries_, store_.recordings.front()->id, file_);
    for (const Warnings::Warning& warning : store_.warnings.all()) {
      // A tail may yet be recovered and merged, which an ending gives way to and words would not.
      if (warning.sort != Warnings::Sort::fault || (warning.in_ending && !is_cut_)) continue;
      out.add(format::WarningEntry{1, warning.line});
    }
    out.flush();
  }

  /// Likewise for what the reader could tell only from the inputs being several files.
  void carry_holes_and_run(const Recording& recording) {
    format::CatalogueBuilder out(entries_, recording.id, file_);
    const auto& holes = copied_[recording.index].holes;
    for (auto hole = holes.begin(); hole != holes.end();) {
      Declaration declared{
          .subject = recording.is_observed() ? "os" : "",
          .reason = "Some events were already missing from the traces that this was made from",
          .from = hole->first,
          .to = hole->second};
      for (; hole != holes.end() && hole->first <= declared.to; ++hole) {
        declared.to = std::max(declared.to, hole->second);
      }
      const auto [key, value] =
          as_property(declared, std::to_string(declared.from) + "-" + std::to_string(declared.to));
      out.add(format::PropertyEntry{1, key, value});
    }
    if (store_.runs.size() > 1 && recording.catalogue.property("run").empty()) {
      const Makeup& first = store_.makeups[store_.runs[recording.run].processes.front()];
      const Recording* watcher = store_.makeups[recording.process].watcher;
      const std::string run = watcher != nullptr ? std::string(watcher->catalogue.property("run"))
                                                 : std::to_string(first.main->id);
      out.add(format::PropertyEntry{1, "run", run});
    }
    out.flush();
  }

  [[nodiscard]] format::CloseHead close_head(const Recording& recording) const {
    constexpr std::array endings{format::Ending::closed, format::Ending::recovered,
                                 format::Ending::excerpt, format::Ending::excerpt,
                                 format::Ending::missing};
    const auto beyond = [](std::uint64_t count, std::uint64_t placed) {
      return count - std::min(count, placed);
    };
    const Copied& copied = copied_[recording.index];
    format::CloseHead head = recording.close;
    head.ending = static_cast<std::uint64_t>(is_cut_ ? format::Ending::excerpt
                                                     : endings[static_cast<int>(recording.ending)]);
    head.dropped = beyond(head.dropped, recording.dropped);
    count_up(head.dropped, copied.dropped);
    head.unwritten = beyond(head.unwritten, recording.missing);
    // Absent numbers show by themselves here, and a ring that turns up later may supply them.
    const bool may_be_filled = recording.ending == Ending::missing && !is_cut_ &&
                               !recording.ring_mode && !recording.some_excerpt;
    if (!may_be_filled) count_up(head.unwritten, copied.missing);
    if (is_cut_) {
      const bool cut_short = recording.ending == Ending::excerpt && head.monotonic != 0;
      head.monotonic =
          within_window(recording, cut_short ? recording.clock.from_monotonic(head.monotonic)
                                             : recording.bounds().second);
      head.overwritten = 0;
    }
    return head;
  }

  const Store& store_;
  const Selection window_;
  const bool is_cut_;
  BlockFile file_;
  EncodingSink sink_;
  RowEncoder rows_;
  BlockDecoder decoder_;
  std::vector<std::uint8_t> entries_;
  BlockReader block_reader_;
  std::vector<std::uint8_t> resealed_;
  std::vector<Copied> copied_;           ///< By recording.
  std::vector<std::uint64_t> kept_end_;  ///< By stream: the number after its last kept event.
};

/// Why replacing an input with the copy would lose something; null if it would not.
const char* reason_to_keep(const Store& store, const CopyOptions& options) {
  if (options.from != earliest_time || options.to != latest_time) {
    return "a cut would lose the rest of it";
  }
  for (const auto& recording : store.recordings) {
    if (recording->ending == Ending::running) return "it is still being recorded";
  }
  return store.warnings.found_damage() ? "a copy would lose what is damaged" : nullptr;
}

}  // namespace

void copy(const Reader& reader, const std::string& path, const CopyOptions& options) {
  const Store& store = Store::of(reader);
  if (store.recordings.empty()) throw Error(path + ": not written: the input has no intact block");
  const auto identity = FileIdentity::of(path);
  const bool is_input =
      std::any_of(store.sources.begin(), store.sources.end(),
                  [&](const auto& source) { return source->identity() == identity; });
  const auto refuse_to_lose = [&] {
    const char* reason = is_input ? reason_to_keep(store, options) : nullptr;
    if (reason != nullptr) throw Error(path + ": is also an input, and " + reason);
  };
  refuse_to_lose();
  Copier copier(store, path, options);
  copier.copy_contents();
  refuse_to_lose();  // A large input shows its damage only as it is read.
  copier.close();
}

}  // namespace telltale::trace

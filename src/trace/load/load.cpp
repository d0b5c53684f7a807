#include "trace/load/load.hpp"

#include <filesystem>

#include "trace/load/rings.hpp"

namespace telltale::trace {
namespace {

namespace fs = std::filesystem;
using format::BlockKind;

/// Up to this many bytes of input are verified when they are opened.
constexpr std::uint64_t verified_input_size = std::uint64_t{128} << 20;
constexpr std::size_t most_pinned = 16;
/// Of one file; a file with more is past repair, and the rest would only fill memory.
constexpr std::size_t most_faults = 100'000;

void note_dropped(Track& track, const format::StreamState& state) {
  auto& counts = track.dropped_before;
  auto after = counts.upper_bound(state.first_sequence);
  const std::uint64_t known = after == counts.begin() ? track.dropped : std::prev(after)->second;
  if (state.dropped <= known) return;
  counts[state.first_sequence] = state.dropped;
  while (after != counts.end() && after->second <= state.dropped) after = counts.erase(after);
}

/// Of the endings that several files give a recording, the one that knows the most.
Ending latest_of(Ending a, Ending b) {
  for (const Ending ending :
       {Ending::closed, Ending::recovered, Ending::running, Ending::missing}) {
    if (a == ending || b == ending) return ending;
  }
  return Ending::excerpt;
}

class InputLoader {
 public:
  explicit InputLoader(Store& store) : store_(store) {}

  void add_file(const Input& input) {
    auto source = std::make_unique<Source>(input.path, input.name);
    if (!seen_.insert(source->identity()).second) return;
    if (is_ring(*source)) return add_ring(input);
    FileWalk walk(*source, buffer_);
    walk.require_trace();
    std::optional<RingContents> ring;
    if (!walk.final_close()) {
      const auto file = find_ring(*source, walk);
      // A live file may be rotated, after which its name would not find it again.
      if (file && ++pinned_ <= most_pinned) source->pin();
      if (file) ring = read_ring(*file, source->name(), {});
    }
    add_trace(keep(std::move(source)), std::move(ring), walk.size());
  }

  /// One file may hold what the ring had overwritten by the time of another, so only gaps count.
  void distrust_overwritten_counts() {
    for (const auto& recording : store_.recordings) {
      if (recording->files.size() > 1) recording->close.overwritten = 0;
    }
  }

  /// Rotated files overlap a little in time, so time between two shows that another is missing.
  void find_missing_parts() {
    for (auto& [index, covers] : covers_) {
      Recording& recording = *store_.recordings[index];
      if (recording.ring_mode || !recording.is_excerpt()) continue;
      std::ranges::sort(covers, {}, &Cover::from);
      const Cover* latest = covers.data();
      for (const Cover& cover : covers) {
        if (&cover != latest && cover.from > latest->until) {
          recording.uncovered.emplace_back(latest->until, cover.from);
          store_.warnings.add(
              Warnings::Sort::fault, cover.file->name(),
              "a part of the recording is missing between this file and " + latest->file->name());
        }
        if (cover.until > latest->until) latest = &cover;
      }
    }
  }

 private:
  /// The part of a recording that one file holds, by the monotonic clock.
  struct Cover {
    std::int64_t from;
    std::int64_t until;
    const Source* file;
  };

  const Source& keep(std::unique_ptr<Source> source) {
    return *store_.sources.emplace_back(std::move(source));
  }

  /// The file is measured here, after its ring was read, to have all that had left the ring.
  void add_trace(const Source& source, std::optional<RingContents> ring,
                 std::uint64_t size_before_ring) {
    const Ending ring_ending = ring && ring->alive ? Ending::running : Ending::recovered;
    FileWalk walk(source, buffer_);
    FileLoader loader(store_, source, size_before_ring);
    walk.walk(loader, store_.verified);
    store_.totals.bytes += walk.size();
    Recording* with_ring = ring ? &add_contents(std::move(*ring), source) : nullptr;

    bool tail_missing = loader.parts().empty();
    for (const auto& [index, part] : loader.parts()) {
      Recording& recording = *store_.recordings[index];
      recording.files.push_back({source.path(), source.name()});
      if (part.scope) {
        const bool has_end = part.closed() && part.close->monotonic != 0;
        covers_[index].push_back(
            {part.scope->covers_from, has_end ? part.close->monotonic : latest_time, &source});
      }
      const bool continued = &recording == with_ring && !part.closed();
      tail_missing = tail_missing || (!part.closed() && !continued);
      const Ending unclosed = continued ? ring_ending : Ending::missing;
      recording.note_file(part.flags(), part.closed() ? ending_of(*part.close) : unclosed);
      if (continued) remark_on_ring(ring_ending, source);
    }
    for (Damage& damage : loader.found_damage()) {
      if (with_ring != nullptr) {
        with_ring->suspected.emplace_back(&source, std::move(damage));
      } else {
        store_.warnings.add(source.name(), std::move(damage));
      }
    }
    // With one file to each process, their endings say as much.
    const bool shown =
        !loader.parts().empty() && std::ranges::all_of(loader.parts(), [&](const auto& part) {
          return store_.recordings[part.first]->files.size() == 1 &&
                 !store_.recordings[part.first]->some_excerpt;
        });
    if (tail_missing) store_.warnings.add_missing_tail(source.name(), walk.size(), shown);
  }

  void add_ring(const Input& input) {
    RingContents ring = read_ring_alone(input);
    const Source& blocks = *ring.blocks;
    store_.totals.bytes += blocks.size();
    add_contents(std::move(ring), blocks).files.push_back(input);
  }

  Recording& add_contents(RingContents ring, const Source& input) {
    const Source& blocks = keep(std::move(ring.blocks));
    Recording& recording = store_.recording(ring.recording, input);
    FileLoader loader(store_, blocks);
    FileWalk(blocks, buffer_).scan(loader, 0, blocks.size());
    recording.note_file(loader.parts()[recording.index].flags(), Ending::excerpt);
    merge_counts(recording.close, ring.close);
    if (!ring.whole || !loader.found_damage().empty()) {
      store_.warnings.add(Warnings::Sort::fault, blocks.name(), "not all of it could be read");
    }
    return recording;
  }

  void remark_on_ring(Ending ending, const Source& source) {
    store_.warnings.add(
        Warnings::Sort::remark, source.name(),
        ending == Ending::running
            ? "the process is still recording; its latest events were read from its ring"
            : "the process did not end its recording; its last events were read from its ring "
              "(`telltale recover` adds them to the file)");
  }

  Store& store_;
  std::size_t pinned_ = 0;
  std::set<FileIdentity> seen_;
  std::map<std::size_t, std::vector<Cover>> covers_;
  std::vector<std::uint8_t> buffer_;
};

}  // namespace

Recording& Store::recording(std::uint64_t id, const Source& first_seen_in) {
  Recording*& found = recording_by_id[id];
  if (found == nullptr) {
    found = recordings.emplace_back(std::make_unique<Recording>()).get();
    found->id = id;
    found->index = recordings.size() - 1;
    found->file = first_seen_in.name();
    found->stands_in = !first_seen_in.path().empty() && first_seen_in.path() != found->file;
  }
  return *found;
}

void Recording::note_file(std::uint64_t flags, Ending file_ending) {
  const bool excerpt = (flags & format::process_excerpt) != 0;
  ring_mode = ring_mode || (flags & format::process_ring_mode) != 0;
  some_excerpt = some_excerpt || excerpt;
  some_whole =
      some_whole || (!excerpt && file_ending != Ending::excerpt && file_ending != Ending::missing);
  ending = latest_of(ending, file_ending);
}

void FileLoader::damage(Damage damage) {
  if (damage_.size() < most_faults) damage_.push_back(std::move(damage));
}

void FileLoader::visit(const FoundBlock& block) {
  const BlockKind kind = block.frame.kind;
  const bool holds_data = kind == BlockKind::events || kind == BlockKind::catalogue;
  if (!holds_data && kind != BlockKind::close) return;
  if (!store_.only.empty() && !store_.only.contains(block.frame.recording)) return;
  Recording& recording = store_.recording(block.frame.recording, source_);
  recording.format_version = std::max(recording.format_version, block.frame.version);
  Part& part = parts_[recording.index];
  const std::uint64_t offset = block.place.offset;
  if (holds_data && !block.damaged) part.last_offset = std::max(part.last_offset, offset);

  if (kind == BlockKind::events) {
    add_events(recording, block);
  } else if (kind == BlockKind::close) {
    const auto close = format::parse_record<format::CloseHead>(block.head);
    if (!close) return damage({{offset, "this close block is unsound"}});
    merge_counts(recording.close, *close);
    recording.close.ending = std::max(recording.close.ending, close->ending);
    if (offset < part.close_offset) return;
    part.close = close;
    part.close_offset = offset;
  } else if (!block.damaged) {
    recording.catalogue_blocks.push_back(block.place);
    if (!recording.catalogue.add_block(block.body, store_.names, part.scope)) {
      damage({{offset, "this catalogue block has an unsound entry"}});
    }
  }
}

void FileLoader::add_events(Recording& recording, const FoundBlock& block) {
  const auto head = format::parse_events_head(block.head);
  if (!head) return damage({{block.place.offset, "this events block has an unsound head"}});
  const format::StreamState& stream = head->state;
  const bool open_spans = (stream.flags & format::stream_open_spans) != 0;
  const std::uint64_t end = stream.first_sequence + (open_spans ? 0 : head->extent.count);

  Track& track = recording.tracks[stream.stream];
  track.own_id = stream.stream;
  track.labels = track.labels || (stream.flags & format::stream_labels) != 0;
  if (stream.thread != 0) track.thread = stream.thread;
  if (!stream.name.empty() && (end >= track.named_at || track.name.empty())) {
    track.name = stream.name.substr(0, format::max_stream_name_size);
    track.named_at = end;
  }
  note_dropped(track, stream);
  if (source_.path().empty()) track.ring_end = std::max(track.ring_end.value_or(0), end);
  track.predates_ring = track.predates_ring || block.place.offset < size_before_ring_;
  if (block.damaged) {
    track.damaged.push_back({stream.first_sequence, end});
    return;
  }
  track.end = std::max(track.end, end);
  if (open_spans) {
    if (!track.open_spans || track.open_spans->first_sequence <= end) {
      track.open_spans = head_of(*head, block.place);
    }
  } else if (head->extent.count != 0) {
    track.heads.push_back(head_of(*head, block.place));
  }
}

Head FileLoader::head_of(const format::EventsHead& head, const Place& place) {
  const format::EventsExtent& extent = head.extent;
  const Contents contents{
      place, head.state.first_sequence, static_cast<std::uint32_t>(store_.run_counts.size()),
      static_cast<std::uint16_t>(extent.run_count), static_cast<std::uint16_t>(extent.count)};
  format::ByteReader in(head.runs);
  for (std::uint64_t i = 0; i < extent.run_count; ++i) {
    const auto run = format::get_record<format::Run>(in);
    store_.run_counts.push_back(
        {static_cast<std::uint16_t>(run.tag), static_cast<std::uint16_t>(run.count)});
  }
  return {contents,         head.state.anchor, extent.min_ticks,
          extent.max_ticks, extent.min_given,  extent.max_given};
}

void merge_counts(format::CloseHead& into, const format::CloseHead& from) {
  into.monotonic = into.monotonic == 0 ? from.monotonic : std::max(into.monotonic, from.monotonic);
  into.dropped = std::max(into.dropped, from.dropped);
  into.unwritten = std::max(into.unwritten, from.unwritten);
  into.overwritten = std::max(into.overwritten, from.overwritten);
  into.refused = std::max(into.refused, from.refused);
  if (into.write_error == 0) into.write_error = from.write_error;
}

Ending ending_of(const format::CloseHead& close) {
  constexpr std::array endings{Ending::closed, Ending::recovered, Ending::excerpt, Ending::missing};
  return close.ending < endings.size() ? endings[close.ending] : Ending::closed;
}

bool is_folder(const std::string& path) {
  std::error_code error;
  return fs::is_directory(path, error);
}

std::vector<Input> traces_in(const Input& folder) {
  const fs::path shown = folder.name.empty() ? folder.path : folder.name;
  std::vector<Input> traces;
  std::error_code error;
  for (fs::directory_iterator entry(folder.path, error), end; !error && entry != end;
       entry.increment(error)) {
    const fs::path& path = entry->path();
    // A name that starts with a dot is another program's, such as macOS's `._NAME.tell`.
    const bool hidden = path.filename().native().starts_with('.');
    if (path.extension() == ".tell" && !hidden && !is_folder(path)) {
      traces.push_back({path, shown / path.filename()});
    }
  }
  if (error) throw Error(shown.native() + ": " + error.message());
  std::sort(traces.begin(), traces.end(),
            [](const Input& a, const Input& b) { return a.path < b.path; });
  return traces;
}

void load(Store& store, const std::vector<Input>& inputs) {
  std::vector<std::vector<Input>> files;
  std::uint64_t bytes = 0;
  for (const Input& input : inputs) {
    const Input named{input.path, input.name.empty() ? input.path : input.name};
    files.push_back(is_folder(input.path) ? traces_in(named) : std::vector{named});
    if (files.back().empty()) throw Error(named.name + ": the folder has no .tell files");
    for (const Input& file : files.back()) {
      std::error_code error;
      const std::uintmax_t size = fs::file_size(file.path, error);
      bytes += error ? 0 : size;
    }
  }
  store.verified = store.options.verify || bytes <= verified_input_size;
  InputLoader loader(store);
  for (const std::vector<Input>& group : files) {
    // One bad file does not keep the rest of its folder from being read.
    std::size_t failed = 0;
    for (const Input& file : group) {
      try {
        loader.add_file(file);
      } catch (const Error& error) {
        if (++failed == group.size()) throw;
        store.warnings.add({Warnings::Sort::fault, error.what()});
      }
    }
  }
  loader.distrust_overwritten_counts();
  loader.find_missing_parts();
}

}  // namespace telltale::trace

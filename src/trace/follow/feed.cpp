#include "trace/follow/feed.hpp"

#include <filesystem>

namespace telltale::trace {
namespace {

/// How long a hole may take to be filled. A writer that takes longer still
/// has the hole's events in its ring.
constexpr std::chrono::seconds writers_grace{1};

/// How long a file that shows no writer has to stay as it is.
constexpr std::chrono::seconds longest_quiet{2};

bool named_before(const std::string& a, const std::string& b) {
  return a.size() < b.size() || (a.size() == b.size() && a < b);
}

}  // namespace

void Feed::list_sources(std::set<const Source*>& sources) const {
  for (const File& file : files_) sources.insert(file.source);
}

bool Feed::awaits_hole() const {
  return !ring_ && !files_.empty() && !files_.back().holes.empty() &&
         files_.back().holes.front().damage.fault.offset != files_.back().scanned;
}

bool Feed::open(std::vector<std::uint8_t>& buffer) {
  const bool awaited = std::exchange(awaited_, true);
  if (!FileIdentity::of(input_.path)) return false;
  auto source = std::make_unique<Source>(input_.path, input_.name);
  FileWalk walk(*source, buffer);
  if (walk.size() == 0) return false;
  walk.require_trace();
  opened_ = true;
  const auto close = walk.final_close();
  if (close && !awaited && FileIdentity::of(input_.path) == source->identity()) {
    FileLoader loader(store_, *source);
    walk.walk(loader, false);
    take_parts(loader);
    for (const auto& damage : loader.found_damage()) store_.warnings.add(input_.name, damage);
    store_.totals.bytes += walk.size();
    finish(ending_of(*close));
  } else {
    source->pin();
    files_.push_back({source.get()});
    // Parts from before following began are left out. If it began before the recording, none is.
    for (const Input& part : awaited ? std::vector<Input>{} : later_parts()) {
      if (FileIdentity::of(part.path) == source->identity()) break;
      last_part_ = part.path;
    }
  }
  store_.sources.push_back(std::move(source));
  if (awaited) follow_rotation(buffer);
  return true;
}

void Feed::poll(std::vector<std::uint8_t>& buffer) {
  if ((!opened_ && !open(buffer)) || finished_) return;
  if (!ring_) {
    FileWalk walk(*files_.back().source, buffer);
    ring_ = find_ring(*files_.back().source, walk);
  }
  // The ring first: a chunk leaves it only once it is in a file.
  const bool died = ring_ && !read_from_ring(buffer);
  if (was_renamed()) follow_rotation(buffer);
  for (File& file : files_) scan(file, buffer);
  std::erase_if(files_, [&](const File& file) {
    return &file != &files_.back() && file.close && file.holes.empty();
  });

  File& newest = files_.back();
  if (newest.close) {
    // A part is closed only after the next has taken its name. That one is found in the next round.
    const Ending ending = ending_of(*newest.close);
    if (ending != Ending::excerpt || !was_renamed() || std::exchange(newest.waited, true)) {
      finish(ending);
    }
  } else if (died) {
    finish(Ending::recovered);
  } else if (newest.source->size() < newest.scanned || writer_is_gone()) {
    finish(Ending::missing);
  }
}

bool Feed::was_renamed() const {
  return FileIdentity::of(input_.path) != files_.back().source->identity();
}

/// A recorder shows itself by its ring and a Writer by its lock. Any other program, such as one
/// that copies a trace from another machine, does so only by making the file grow.
bool Feed::writer_is_gone() {
  const Source& file = *files_.back().source;
  const Moment now = std::chrono::steady_clock::now();
  const std::uint64_t size = file.size();
  const bool alive = std::exchange(quiet_size_, size) != size || ring_ || file.is_locked();
  const Moment since = alive ? now : quiet_since_.value_or(now);
  quiet_since_ = since;
  return now - since > longest_quiet;
}

/// False if the writer had ended by then.
bool Feed::read_from_ring(std::vector<std::uint8_t>& buffer) {
  RingRequest request{
      {.whole_catalogue = !catalogue_from_, .catalogue_from = catalogue_from_.value_or(0)}};
  if (ring_owner_ != nullptr) {
    std::map<std::uint64_t, Track>& tracks = ring_owner_->tracks;
    request.wants = [this, &tracks](std::uint64_t stream, std::uint64_t end) {
      // Only ring mode has labels that are in the table alone.
      if (stream >= format::label_table_stream && !ring_owner_->ring_mode) return false;
      const auto track = tracks.find(stream);
      return track == tracks.end() || end > track->second.next;
    };
    // The ring lists again the spans that are still open.
    for (auto& [id, track] : tracks) {
      if (track.open_spans && track.open_spans->place.source->path().empty()) {
        track.open_spans.reset();
      }
    }
  }
  RingContents ring = read_ring(*ring_, input_.name, request);
  catalogue_from_ = ring.catalogue_end;
  const Source& blocks = *store_.sources.emplace_back(std::move(ring.blocks));
  ring_owner_ = &store_.recording(ring.recording, *files_.back().source);
  recordings_.insert(ring_owner_->index);
  merge_counts(ring_owner_->close, ring.close);
  FileLoader loader(store_, blocks);
  FileWalk(blocks, buffer).scan(loader, 0, blocks.size());
  return ring.alive;
}

/// The finished parts of this trace that have not been dealt with, oldest first.
std::vector<Input> Feed::later_parts() const {
  const std::filesystem::path live(input_.path);
  const std::string prefix =
      (live.extension() == ".tell" ? live.stem() : live.filename()).native() + ".part-";
  std::vector<Input> parts;
  try {
    parts = traces_in({live.has_parent_path() ? live.parent_path() : "."});
  } catch (const Error&) {
    return {};  // A folder that cannot be listed shows as a gap in the events.
  }
  std::erase_if(parts, [&](const Input& part) {
    return !std::filesystem::path(part.path).filename().native().starts_with(prefix) ||
           !named_before(last_part_, part.path);
  });
  std::sort(parts.begin(), parts.end(),
            [](const Input& a, const Input& b) { return named_before(a.path, b.path); });
  return parts;
}

void Feed::follow_rotation(std::vector<std::uint8_t>& buffer) {
  const auto first = FileWalk(*files_.back().source, buffer).block_at(0);
  if (!first) return;
  const std::uint64_t recording = first->frame.recording;
  // The live file first: should it rotate again meanwhile, it is among the parts.
  adopt(input_, recording, buffer);
  const auto live = static_cast<std::ptrdiff_t>(files_.size()) - 1;
  const FileIdentity live_identity = files_.back().source->identity();
  std::ptrdiff_t older_parts = 0;
  bool passed_live = false;
  for (const Input& part : later_parts()) {
    passed_live = passed_live || FileIdentity::of(part.path) == live_identity;
    if (adopt(part, recording, buffer) && !passed_live) ++older_parts;
    last_part_ = part.path;
  }
  const auto from = files_.begin() + live;
  std::rotate(from, from + 1, from + 1 + older_parts);
}

/// Starts to read another file, if it is new and holds the recording.
bool Feed::adopt(const Input& input, std::uint64_t recording, std::vector<std::uint8_t>& buffer) {
  constexpr std::size_t most_open_parts = 32;
  std::unique_ptr<Source> source;
  try {
    source = std::make_unique<Source>(input.path, input.name);
  } catch (const Error&) {
    return false;  // Rotation renames and removes files at any moment.
  }
  if (files_.size() < most_open_parts) source->pin();
  const auto first = FileWalk(*source, buffer).block_at(0);
  const bool known = std::any_of(files_.begin(), files_.end(), [&](const File& file) {
    return file.source->identity() == source->identity();
  });
  if (known || !first || first->frame.recording != recording) return false;
  files_.push_back({store_.sources.emplace_back(std::move(source)).get()});
  return true;
}

void Feed::scan(File& file, std::vector<std::uint8_t>& buffer) {
  const Moment now = std::chrono::steady_clock::now();
  FileWalk walk(*file.source, buffer);
  file.close = walk.final_close();
  FileLoader loader(store_, *file.source);
  for (const Hole& hole : std::exchange(file.holes, {})) {
    const std::uint64_t offset = hole.damage.fault.offset;
    if (offset == file.scanned) continue;  // The unfinished tail, which is scanned below.
    walk.scan(loader, offset, offset + hole.damage.size);
    for (Damage& damage : std::exchange(loader.found_damage(), {})) {
      if (now - hole.seen > writers_grace) {
        give_up(file, damage);
      } else {
        file.holes.push_back({std::move(damage), hole.seen});
      }
    }
  }
  if (walk.size() > file.scanned) {
    // The last look may have found a block whole but for its padding.
    walk.scan(loader, format::round_up(file.scanned, format::block_alignment), walk.size());
    store_.totals.bytes += walk.size() - file.scanned;
    file.scanned = walk.size();
  }
  for (Damage& damage : loader.found_damage()) {
    if (damage.size == 0) {
      give_up(file, damage);
      continue;
    }
    if (damage.fault.offset + damage.size == walk.size()) {
      store_.totals.bytes -= damage.size;
      file.scanned = damage.fault.offset;
    }
    file.holes.push_back({std::move(damage), now});
  }
  take_parts(loader);
}

void Feed::take_parts(FileLoader& loader) {
  for (const auto& [index, part] : loader.parts()) {
    recordings_.insert(index);
    if (part.scope) store_.recordings[index]->note_file(part.flags(), Ending::running);
  }
}

void Feed::give_up(const File& file, const Damage& damage) {
  // With a ring, what the hole was meant for came from there, or else shows as missing events.
  if (!ring_) store_.warnings.add(file.source->name(), damage);
}

void Feed::finish(Ending ending) {
  for (const File& file : files_) {
    for (const Hole& hole : file.holes) give_up(file, hole.damage);
  }
  if (ending == Ending::missing) {
    store_.warnings.add_missing_tail(input_.name, files_.back().scanned, false);
  }
  if (ending == Ending::recovered && ring_ && !files_.back().close) {
    store_.warnings.add(Warnings::Sort::remark, input_.name,
                        "the process did not end its recording");
  }
  for (const std::size_t index : recordings_) {
    Ending& known = store_.recordings[index]->ending;
    if (known == Ending::running || ending != Ending::excerpt) known = ending;
  }
  files_.clear();
  ring_.reset();
  finished_ = true;
}

}  // namespace telltale::trace

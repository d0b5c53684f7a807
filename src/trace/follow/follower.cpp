// A follower works in rounds: it loads what is new, settles it, and delivers it. A live event is
// held back for one round, by which time whatever came before it (names, labels, earlier blocks)
// has been seen too, in whichever order the ring and the file were read.
#include <thread>

#include "trace/follow/feed.hpp"
#include "trace/load/runs.hpp"
#include "trace/load/settle.hpp"
#include "trace/scan/block_decoder.hpp"

namespace telltale::trace {
namespace {

constexpr std::chrono::milliseconds round_interval{20};

/// A span longer than this may find its labels forgotten.
constexpr Time label_history = 60'000'000'000;
constexpr std::size_t label_changes_held = 4096;
constexpr std::size_t syncs_held = 512;
constexpr std::size_t gaps_held = 10'000;

/// Keeps the first sync point, for its long baseline, and the recent ones.
void thin_syncs(Recording& recording) {
  std::vector<format::SyncEntry>& syncs = recording.catalogue.syncs;
  if (syncs.size() < 2 * syncs_held) return;
  auto end = syncs.end() - syncs_held;
  for (const auto& [id, track] : recording.tracks) {
    for (const Head& head : track.heads) {
      while (head.max_ticks != 0 && end > syncs.begin() + 1 && end->ticks > head.min_ticks) --end;
    }
  }
  syncs.erase(syncs.begin() + 1, end);
}

}  // namespace

struct Follower::State {
  explicit State(const std::vector<Input>& given);

  const Event* next(std::chrono::milliseconds patience);
  [[nodiscard]] bool finished() const { return all_ended_ && !events_; }
  [[nodiscard]] const Reader& reader() const { return reader_; }

 private:
  /// A trace, or a folder in which more may appear.
  struct Watched {
    Input input;
    std::map<std::string, std::optional<Feed>> feeds = {};  ///< By path; empty once finished.
    bool was_folder = false;
    bool removed = false;  ///< A folder in which nothing more can appear.
  };

  /// What the feeds of one recording say in a round.
  struct Outlook {
    bool growing = false;
    bool awaits_hole = false;
  };

  void round();
  void forget_delivered();
  void look_for_traces(Watched& watched);
  void poll(Watched& watched, std::map<std::size_t, Outlook>& outlooks);
  void settle_recording(Recording& recording, const Outlook& outlook);
  void load_labels(Recording& recording);

  Reader reader_ = Store::new_reader();  ///< Only a view of what this keeps up to date.
  Store& store_ = Store::of(reader_);
  std::vector<Watched> watched_;
  std::vector<std::uint8_t> buffer_;
  std::optional<EventCursor> events_;
  std::chrono::steady_clock::time_point next_round_;
  bool all_ended_ = false;
};

Follower::State::State(const std::vector<Input>& given) {
  watched_.reserve(given.size());
  for (const Input& input : given) {
    watched_.push_back({{input.path, input.name.empty() ? input.path : input.name}});
  }
  round();
}

const Event* Follower::State::next(std::chrono::milliseconds patience) {
  if (const Event* event = events_ ? events_->next() : nullptr) return event;
  constexpr std::chrono::milliseconds longest = std::chrono::hours(24 * 365);
  const auto deadline = std::chrono::steady_clock::now() + std::min(patience, longest);
  for (;;) {
    events_.reset();
    if (all_ended_) return nullptr;
    std::this_thread::sleep_until(std::min(next_round_, deadline));
    if (next_round_ > std::chrono::steady_clock::now()) return nullptr;
    round();
    if (const Event* event = events_ ? events_->next() : nullptr) return event;
    if (std::chrono::steady_clock::now() >= deadline) {
      events_.reset();
      return nullptr;
    }
  }
}

void Follower::State::round() {
  next_round_ = std::chrono::steady_clock::now() + round_interval;
  forget_delivered();
  std::map<std::size_t, Outlook> outlooks;
  all_ended_ = true;
  for (Watched& watched : watched_) {
    look_for_traces(watched);
    poll(watched, outlooks);
  }
  for (const auto& [index, outlook] : outlooks) store_.recordings[index]->catalogue.seal();
  place_recordings(store_);
  for (const auto& [index, outlook] : outlooks) {
    settle_recording(*store_.recordings[index], outlook);
  }
  add_up(store_);
  if (all_ended_) add_process_gaps(store_);
  events_ = reader_.events({}, Order::merged);
}

void Follower::State::look_for_traces(Watched& watched) {
  const bool folder = is_folder(watched.input.path);
  watched.was_folder = watched.was_folder || folder;
  watched.removed = watched.was_folder && !folder;
  std::vector<Input> traces;
  if (!watched.removed) traces = folder ? traces_in(watched.input) : std::vector{watched.input};
  std::set<std::string_view> present;
  for (const Input& trace : traces) {
    present.insert(trace.path);
    watched.feeds.try_emplace(trace.path, std::in_place, store_, trace);
  }
  std::erase_if(watched.feeds, [&](const auto& entry) {
    return !present.contains(entry.first) && (!entry.second || !entry.second->opened());
  });
}

void Follower::State::poll(Watched& watched, std::map<std::size_t, Outlook>& outlooks) {
  all_ended_ = all_ended_ && (watched.removed || !watched.feeds.empty());
  for (auto& [path, feed] : watched.feeds) {
    if (!feed) continue;
    try {
      feed->poll(buffer_);
    } catch (const Error& error) {
      // One bad file does not keep the rest of its folder from being followed.
      if (path == watched.input.path) throw;
      if (FileIdentity::of(path)) store_.warnings.add({Warnings::Sort::fault, error.what()});
      feed.reset();
      continue;
    }
    for (const std::size_t index : feed->recordings()) {
      Outlook& outlook = outlooks[index];
      outlook.growing = outlook.growing || !feed->finished();
      outlook.awaits_hole = outlook.awaits_hole || feed->awaits_hole();
    }
    all_ended_ = all_ended_ && feed->finished();
    if (feed->finished()) feed.reset();
  }
}

void Follower::State::settle_recording(Recording& recording, const Outlook& outlook) {
  recording.growing = outlook.growing;
  if (recording.growing) recording.ending = Ending::running;
  recording.close.overwritten = 0;  // Most of those were followed first, so only gaps count.
  describe(store_, recording);
  for (auto& [id, track] : recording.tracks) {
    if (recording.growing) track.damaged.clear();  // They are being written.
    const std::uint64_t known = std::exchange(track.earlier_end, track.end);
    if (recording.growing && track.heads.empty()) continue;
    const bool started = track.next != track.absent && !track.labels;
    const std::uint64_t absent = track.absent;
    // Labels are not held back: they have to be there before the events.
    const Horizon horizon{track.labels ? track.end : known, false, outlook.awaits_hole};
    settle(store_, recording, track, recording.growing ? horizon : Horizon{});
    if (started && recording.growing && track.absent != absent) {
      store_.warnings.add(Warnings::Sort::remark, recording.file,
                          "some events were gone before they could be followed");
    }
  }
  // Each table of live labels is a stream of its own. The last is kept so as not to ask for it
  // again.
  std::map<std::uint64_t, Track>& tracks = recording.tracks;
  for (auto table = tracks.lower_bound(format::label_table_stream);
       table != tracks.end() && std::next(table) != tracks.end();) {
    table = table->second.labels ? tracks.erase(table) : std::next(table);
  }
  recording.catalogue_blocks.clear();
  load_labels(recording);
}

/// Their blocks will not be there later. Applying them waits for a look-up, or until there are
/// many.
void Follower::State::load_labels(Recording& recording) {
  if (recording.label_blocks.empty()) return;
  BlockDecoder decoder(store_);
  for (const Place& place : std::exchange(recording.label_blocks, {})) {
    decoder.decode_labels(place, recording.labels);
  }
}

void Follower::State::forget_delivered() {
  for (const Block& block : store_.blocks) {
    Track& track = *store_.origins[block.stream].track;
    track.first_block = track.end_block = 0;
  }
  store_.blocks.clear();
  if (store_.gaps.size() > 2 * gaps_held) {
    store_.gaps.erase(store_.gaps.begin(), store_.gaps.end() - gaps_held);
  }
  store_.gap_places.clear();

  std::set<const Source*> needed;
  std::vector<RunCount> runs;
  const auto keep = [&](Head& head) {
    const auto held = store_.runs_of(head);
    head.first_run = static_cast<std::uint32_t>(runs.size());
    runs.insert(runs.end(), held.begin(), held.end());
    needed.insert(head.place.source);
  };
  for (const auto& recording : store_.recordings) {
    if (!recording->growing) continue;
    for (auto& [id, track] : recording->tracks) {
      std::for_each(track.heads.begin(), track.heads.end(), keep);
      if (track.open_spans) keep(*track.open_spans);
    }
    thin_syncs(*recording);
    Labels& labels = recording->labels;
    const std::size_t held = labels.unresolved() + labels.versions().size();
    if (held > std::max(label_changes_held, 2 * recording->labels_kept)) {
      labels.resolve(recording->clock);
      labels.forget_before(minus(recording->last_time, label_history));
      recording->labels_kept = labels.versions().size();
    }
  }
  store_.run_counts = std::move(runs);
  for (const Watched& watched : watched_) {
    for (const auto& [path, feed] : watched.feeds) {
      if (feed) feed->list_sources(needed);
    }
  }
  std::erase_if(store_.sources, [&](const auto& source) { return !needed.contains(source.get()); });
}

Follower::Follower(const std::vector<Input>& inputs) : state_(std::make_unique<State>(inputs)) {}
Follower::Follower(Follower&&) noexcept = default;
Follower& Follower::operator=(Follower&&) noexcept = default;
Follower::~Follower() = default;

const Event* Follower::next(std::chrono::milliseconds patience) { return state_->next(patience); }
bool Follower::finished() const { return state_->finished(); }
const Reader& Follower::reader() const { return state_->reader(); }

}  // namespace telltale::trace

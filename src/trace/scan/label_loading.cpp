// Loads a process's labels. A change that was lost may have replaced any label made before it, so
// from then on those are withheld: no label is better than a dead object's.
#include "trace/scan/block_decoder.hpp"

namespace telltale::trace {
namespace {

class LabelLoader {
 public:
  LabelLoader(const Store& store, const Recording& recording)
      : recording_(recording),
        correction_(store.processes[recording.process].correction),
        decoder_(store) {}

  Labels load() {
    Labels labels;
    bool lost = recording_.missing_labels != 0;
    for (const Place& place : recording_.label_blocks) {
      const std::size_t before = labels.unresolved();
      decoder_.decode_labels(place, labels);
      lost = lost || labels.unresolved() == before;
    }
    labels.resolve(recording_.clock, correction_);
    // Ring mode stores each label together with its end, so a loss leaves none standing too long.
    if (!lost || recording_.ring_mode) return labels;
    find_losses();
    return until_ == earliest_time ? std::move(labels) : without_doubtful(labels);
  }

 private:
  /// A label stream's last block so far.
  struct Reached {
    std::uint64_t end = 0;
    const Place* place = nullptr;
  };

  void find_losses() {
    std::map<std::uint64_t, Reached> streams;
    BlockReader blocks;
    for (const Place& place : recording_.label_blocks) {
      const auto block = blocks.read(place);
      const auto head = block ? format::parse_events_head(block->head()) : std::nullopt;
      if (!head || changes_in(&place).empty()) continue;
      Reached& reached = streams[head->state.stream];
      if (head->state.first_sequence > reached.end) doubt_between(reached.place, &place);
      const std::uint64_t end = head->state.first_sequence + head->extent.count;
      if (end > reached.end) reached = {end, &place};
    }
    for (const auto& [id, track] : recording_.tracks) {
      if (track.labels && streams[id].end < track.end) doubt_between(streams[id].place, nullptr);
    }
  }

  Labels changes_in(const Place* place) {
    Labels labels;
    if (place != nullptr) decoder_.decode_labels(*place, labels);
    labels.resolve(recording_.clock, correction_);
    return labels;
  }

  /// Changes stamped by the clock come in order, so these two blocks bound the ones between them.
  /// Given times may come in any order.
  void doubt_between(const Place* before, const Place* after) {
    Labels::Version from{earliest_time, {}};
    const Labels earlier = changes_in(before);
    for (const Labels::Version& version : earlier.versions()) {
      if (version.change.given == 0 && version.time > from.time) from = version;
    }
    Time until = latest_time;
    const Labels later = changes_in(after);
    for (const Labels::Version& version : later.versions()) {
      if (version.change.given == 0) until = std::min(until, version.time);
    }
    if (from.time < from_.time) from_ = from;
    until_ = std::max(until_, until);
  }

  [[nodiscard]] Labels without_doubtful(const Labels& labels) const {
    Labels sure;
    for (const Labels::Version& version : labels.versions()) {
      format::LabelChange change = version.change;
      if (version.time >= until_) {
        sure.add(change);
      } else if (version.time <= from_.time && from_.time != earliest_time) {
        sure.add(change);
        sure.add({UINT64_MAX, from_.change.stamp + 1, change.address, 0, 0, 0, 0, 0});
      }
    }
    sure.resolve(recording_.clock, correction_);
    return sure;
  }

  const Recording& recording_;
  const Correction& correction_;
  BlockDecoder decoder_;
  Labels::Version from_{latest_time, {}};  ///< The last change known to precede all that are lost.
  Time until_ = earliest_time;
};

}  // namespace

const Labels& Store::labels_of(const Recording& recording) const {
  // Pairs with the release below: whoever sees the flag sees the labels whole.
  if (recording.labels_ready.load(std::memory_order_acquire)) return recording.labels;
  const std::lock_guard lock(recording.labels_mutex);
  if (recording.labels_ready.load(std::memory_order_relaxed)) return recording.labels;
  if (recording.label_blocks.empty()) {
    // A follower has added the changes as they came.
    recording.labels.resolve(recording.clock, processes[recording.process].correction);
  } else {
    recording.labels = LabelLoader(*this, recording).load();
  }
  recording.labels_ready.store(true, std::memory_order_release);
  return recording.labels;
}

}  // namespace telltale::trace

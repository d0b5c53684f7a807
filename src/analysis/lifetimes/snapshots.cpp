#include "analysis/lifetimes/snapshots.hpp"

#include <algorithm>

#include "analysis/lifetimes/survey.hpp"
#include "domains/reader.hpp"

namespace telltale::lifetimes {

std::vector<Snapshot> whole_snapshots(const trace::Reader& reader, trace::ProcessId process,
                                      trace::Time end) {
  const domains::Reader<op::SnapshotBegin> begins(reader);
  const domains::Reader<op::SnapshotEnd> ends(reader);
  std::vector<Snapshot> snapshots;
  if (ends.count() == 0) return snapshots;
  const model::Coverage coverage = model::Coverage(reader).about(
      {"heap.snapshot_object", "heap.snapshot_reference", "heap.snapshot_root"});
  std::optional<Snapshot> open;
  trace::EventCursor cursor =
      reader.events({.types = domains::types_of(begins, ends), .to = end}, trace::Order::stream);
  while (const trace::Event* event = cursor.next()) {
    if (event->process() != process) continue;
    if (begins.matches(event->type())) {
      open = {
          .stream = event->stream(), .begin = event->time(), .first_sequence = event->sequence()};
    } else if (auto snapshot = std::exchange(open, std::nullopt);
               snapshot && snapshot->stream == event->stream()) {
      snapshot->end = event->time();
      snapshot->last_sequence = event->sequence();
      // A missing tail takes nothing from between two events that are here.
      const auto limits = missing_events(
          coverage.of_stream(snapshot->stream).during({snapshot->begin + 1, snapshot->end + 1}));
      const auto is_tail = [](const model::Limit* limit) {
        return limit->cause == model::Limit::Cause::tail_missing;
      };
      if (std::ranges::all_of(limits, is_tail)) snapshots.push_back(*snapshot);
    }
  }
  const domains::Reader<op::SnapshotObject> objects(reader);
  for (Snapshot& snapshot : snapshots) {
    objects.each(snapshot.filter(),
                 [&](const trace::Event& event, const op::SnapshotObject& object) {
                   if (!snapshot.holds(event)) return;
                   if (object.size >= max_allocated - snapshot.bytes) {
                     throw trace::Error(reader.processes()[process].file +
                                        ": its objects add up to 2^62 bytes or more");
                   }
                   ++snapshot.objects;
                   snapshot.bytes += object.size;
                 });
  }
  std::ranges::sort(snapshots, {}, &Snapshot::begin);
  return snapshots;
}

}  // namespace telltale::lifetimes

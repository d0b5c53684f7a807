// The `heap` events that concern one process's objects, decoded and in one order.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "domains/heap.hpp"
#include "model/coverage.hpp"
#include "telltale/reader.hpp"

namespace telltale::lifetimes {

namespace op = domains::heap;

using Operation =
    std::variant<op::Alloc, op::Permanent, op::Free, op::Reclaim, op::Move, op::Death,
                 op::CollectionBegin, op::CollectionEnd, op::Store, op::StoreElement,
                 op::StoreClass, op::StoreStatic, op::StoreWeak, op::Copy, op::Use, op::RootAdd,
                 op::RootRemove, op::Root, op::Exact, op::AtomicBegin, op::AtomicEnd, op::Sync,
                 op::Resize, op::StoreEphemeron, op::Clear, op::Name, op::Interior, op::Enter,
                 op::SnapshotBegin, op::SnapshotObject, op::SnapshotReference, op::SnapshotRoot,
                 op::SnapshotEnd>;

struct HeapEvent {
  trace::Time time = 0;
  trace::StreamId stream = 0;
  Operation operation;
  std::uint64_t subject = 0;  ///< The address of the object that it is chiefly about, if any.

  template <class... Sorts>
  [[nodiscard]] bool is() const {
    return (std::holds_alternative<Sorts>(operation) || ...);
  }
  [[nodiscard]] bool is_of_snapshot() const {
    return operation.index() >= Operation(op::SnapshotBegin{}).index();
  }
  /// Null for an event of another sort.
  template <class Sort>
  [[nodiscard]] const Sort* as() const {
    return std::get_if<Sort>(&operation);
  }
  /// Calls `handler.on` with the operation.
  template <class Handler>
  void pass_to(Handler& handler) const {
    std::visit([&](const auto& sort) { handler.on(sort); }, operation);
  }
};

/// For showing an event.
struct Description {
  struct Field {
    std::string_view name;
    trace::FieldType type = {};
    std::uint64_t value = 0;
  };
  std::string_view name;  ///< "heap.store"
  std::vector<Field> fields;
};
Description describe(const HeapEvent& event);

/// The trace's types that are operations, each with its index in `Operation`.
std::map<trace::TypeId, std::size_t> operation_types(const trace::Reader& reader);

/// As subjects of coverage, without the snapshots.
std::vector<std::string> operation_names();

/// All the streams of each process that has an operation.
std::map<trace::ProcessId, std::vector<trace::StreamId>> heap_streams(const trace::Reader& reader);

/// The limits by which operations are absent. Sampled stacks do not count, nor does an excerpt's
/// end.
std::vector<const model::Limit*> missing_events(const model::Coverage& coverage);

/// Interleaves streams by time, except that a stream waits at each heap.sync until the ticket
/// before it has passed. The syncs themselves are left out. An event's position is its place in
/// this order, from 1.
class HeapEvents {
 public:
  /// Of `streams`, which belong to one process, until `end`. They begin with the snapshot that
  /// begins at `snapshot`, or else at the process's start. No other snapshot's events are given.
  HeapEvents(const trace::Reader& reader, std::vector<trace::StreamId> streams, trace::Time end,
             std::optional<trace::Time> snapshot = {});
  ~HeapEvents();

  /// Valid until the next call; empty at the end.
  std::span<const HeapEvent> next();
  [[nodiscard]] double progress() const { return cursor_.progress(); }

  template <class Visit>
  void each(const Visit& visit) {
    for (auto events = next(); !events.empty(); events = next()) {
      for (const HeapEvent& event : events) visit(event);
    }
  }

 private:
  class Decoder;

  [[nodiscard]] bool admits(const HeapEvent& event);
  void hold_back(const HeapEvent& event);
  void release_due();
  void skip_missing_ticket();

  std::unique_ptr<const Decoder> decoder_;
  trace::EventCursor cursor_;
  bool ended_ = false;
  enum class Stage : std::uint8_t { before_snapshot, in_snapshot, replaying };
  Stage stage_;
  trace::Time snapshot_;
  std::vector<HeapEvent> ready_;

  // A stream is in `held_` exactly when it is in `waiting_`: its queue starts with the sync whose
  // ticket is its key there, and that ticket is above `next_ticket_`.
  std::uint64_t next_ticket_ = 0;
  std::map<trace::StreamId, std::deque<HeapEvent>> held_;
  std::multimap<std::uint64_t, trace::StreamId> waiting_;
  std::size_t held_events_ = 0;  ///< In all the queues.
};

}  // namespace telltale::lifetimes

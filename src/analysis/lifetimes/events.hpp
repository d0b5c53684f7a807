// One process's `heap` events, decoded and in one order.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "telltale/reader.hpp"

namespace telltale::lifetimes {

/// One for each event type of heap.h.
enum class Op : std::uint8_t {
  alloc,
  permanent,
  free,
  reclaim,
  move,
  death,
  collection_begin,
  collection_end,
  store,
  store_element,
  store_class,
  store_static,
  store_weak,
  copy,
  use,
  root_add,
  root_remove,
  root,
  exact,
  atomic_begin,
  atomic_end,
  sync,
};
inline constexpr std::size_t op_count = static_cast<std::size_t>(Op::sync) + 1;

/// Members that its type lacks are 0.
struct HeapEvent {
  Op op = Op::alloc;
  trace::StreamId stream = 0;
  trace::Time time = 0;
  std::uint64_t object = 0;  ///< Also `address` and `start`.
  std::uint64_t target = 0;  ///< Also `source`.
  std::uint64_t slot = 0;    ///< Also `element`.
  std::uint64_t size = 0;    ///< Also `count`.
  std::uint64_t detail = 0;  ///< `space`, `late`, `complete`, `source_element` or `ticket`.
  std::uint64_t type = 0;
  std::uint64_t site = 0;
  std::uint64_t stack = 0;
};

struct HeapField {
  std::string_view name;
  std::uint64_t HeapEvent::*member;
};

/// "heap.store".
std::string_view name_of(Op op);
std::span<const HeapField> fields_of(Op op);
std::optional<Op> op_of(const trace::EventType& type);

/// Interleaves streams by time, except that a stream waits at each heap.sync until the ticket
/// before it has passed. The syncs themselves are left out. An event's position is its place in
/// this order, from 1.
class HeapEvents {
 public:
  HeapEvents(const trace::Reader& reader, trace::ProcessId process);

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
  struct Layout {
    Op op = Op::alloc;
    std::vector<std::pair<std::size_t, std::uint64_t HeapEvent::*>> columns;
  };

  void decode(const trace::Event& from, HeapEvent& to) const;
  void hold_back(const HeapEvent& event);
  void release_due();
  void skip_missing_ticket();

  std::vector<Layout> layouts_;  ///< By type id.
  trace::EventCursor cursor_;
  bool ended_ = false;
  std::vector<HeapEvent> ready_;

  std::uint64_t next_ticket_ = 0;
  std::map<trace::StreamId, std::deque<HeapEvent>> held_;  ///< Each starts with a sync.
  std::multimap<std::uint64_t, trace::StreamId> waiting_;  ///< By that sync's ticket.
  std::size_t held_events_ = 0;
};

/// The heap events of `process`, and no others.
trace::Filter heap_filter(const trace::Reader& reader, trace::ProcessId process);

}  // namespace telltale::lifetimes

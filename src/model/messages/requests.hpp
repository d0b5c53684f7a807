// Joins the steps of one process's sends and receives that do not block. Any thread may take the
// next step, so they are kept until the whole process has been read.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "model/messages/process_reader.hpp"

namespace telltale::model {

struct Requests {
  /// A par.request.
  struct Begun {
    std::uint64_t id = 0;
    Time time = 0;
    std::size_t send = 0;  ///< In `Ends::sends`.
  };
  /// A par.sent. The times are those of the wait in which it lies, or else both its own.
  struct Over {
    std::uint64_t id = 0;
    Time from = 0;
    Time until = 0;
    StreamId stream = 0;
    bool cancelled = false;
  };
  /// A par.post.
  struct Posted {
    std::int64_t turn = 0;
    Time time = -time_limit;  ///< When its call began.
  };

  /// Gives sends their holds, and removes those that were cancelled. They are still as they were
  /// read.
  void settle_sends(ProcessTraffic& process);
  /// Fills in the streams' `postings`. The receives are in order of turn.
  void settle_receives(const std::vector<ReceiveEnd>& receives, std::span<StreamTraffic> streams);

  std::vector<Begun> begun;
  std::vector<Over> over;
  std::vector<Posted> posted;
};

/// Ids are used again. This finds the item that had `id` at `time`: the last that is not later, or
/// else the first; null if none ever had it. The items are in order of id and then of time.
template <class Item>
Item* bearer_at(std::span<Item> items, std::uint64_t Item::*key, std::uint64_t id, Time time) {
  const auto first = std::ranges::lower_bound(items, id, {}, key);
  if (first == items.end() || (*first).*key != id) return nullptr;
  const auto after = std::partition_point(
      first, items.end(), [&](const Item& item) { return item.*key == id && item.time <= time; });
  return &*(after == first ? first : after - 1);
}

}  // namespace telltale::model

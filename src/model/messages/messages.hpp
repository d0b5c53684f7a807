// Sends, matched with what received them.
#pragma once

#include <functional>
#include <span>

#include "model/roles.hpp"

namespace telltale::model {

/// A send and its receive, or either alone. A spawn gives one for each task that it caused.
struct Message {
  Time sent = 0;      ///< If there is a `sender_stream`.
  Time received = 0;  ///< If there is a `receiver_stream`.
  std::uint64_t bytes = 0;
  std::uint64_t communicator = 0;
  /// A spawn's id, or else its place, from 0, among those of one sender, receiver, communicator and
  /// tag.
  std::uint64_t number = 0;
  StreamId sender_stream = no_stream;
  StreamId receiver_stream = no_stream;
  Rank sender = nobody;
  Rank receiver = nobody;
  std::int32_t tag = 0;
  bool spawned = false;
  bool numbered = true;  ///< False after a loss of events, when `number` cannot be known.
  bool certain = false;  ///< Both ends agree on the size or, for a spawn, on the tag.

  [[nodiscard]] bool has_send() const { return sender_stream != no_stream; }
  [[nodiscard]] bool has_receive() const { return receiver_stream != no_stream; }
  [[nodiscard]] bool matched() const { return has_send() && has_receive(); }
};

/// Called with a few at a time, in no particular order.
using MessageVisitor = std::function<void(std::span<const Message>)>;

void for_each_message(const trace::Reader& reader,
                      const std::function<void(const Message&)>& visit);

}  // namespace telltale::model

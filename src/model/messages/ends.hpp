// The ends of messages, as one process recorded them and before they are matched.
#pragma once

#include <cstdint>
#include <vector>

#include "model/roles.hpp"

namespace telltale::model {

/// The n-th send on a channel belongs to its n-th receive.
struct Channel {
  Rank sender = nobody;
  Rank receiver = nobody;
  std::uint32_t communicator = 0;  ///< From `Matcher::communicator`.
  std::int32_t tag = 0;
};

struct SendEnd {
  static constexpr std::uint32_t no_hold = ~std::uint32_t{0};

  Time time = 0;
  std::uint64_t bytes = 0;
  Channel channel;
  StreamId stream = 0;
  std::uint32_t blocked = 0;     ///< As in `Arrival`.
  std::uint32_t hold = no_hold;  ///< In `Traffic::holds`.
  bool cancelled = false;
};

struct ReceiveEnd {
  std::int64_t turn = 0;  ///< Rises through the process's receives as they were posted.
  std::uint64_t bytes = 0;
  Channel channel;
  StreamId stream = 0;
  std::uint32_t arrival = 0;  ///< Among the stream's.
};

struct SpawnEnd {
  std::uint64_t message = 0;
  std::uint64_t bytes = 0;
  Time time = 0;
  StreamId stream = 0;
  std::int32_t tag = 0;
  Rank receiver = nobody;
  bool matched = false;
};

/// A task that names a spawn.
struct TaskEnd {
  std::uint64_t message = 0;
  std::uint64_t bytes = 0;
  Time time = 0;
  StreamId stream = 0;
  std::int32_t tag = 0;
  Rank sender = nobody;
  std::uint32_t arrival = 0;  ///< Among the stream's.
};

/// After these times some of a process's ends may be missing.
struct SoundUntil {
  Time sends = time_limit;
  Time receives = time_limit;
};

struct Ends {
  std::vector<SendEnd> sends;
  std::vector<ReceiveEnd> receives;
  std::vector<SpawnEnd> spawns;
  std::vector<TaskEnd> tasks;
};

}  // namespace telltale::model

// Pairs the two ends of each message. Processes are given one after another, in the order of their
// ids, and an end is kept only until the process of its other end has been given.
#pragma once

#include "analysis/par/ranks.hpp"
#include "analysis/par/traffic.hpp"

namespace telltale::analysis::par {

/// A par.send or par.receive.
struct End {
  Time order = 0;  ///< A send's time; for a receive, what sorts it as it was posted.
  std::uint64_t bytes = 0;
  Rank sender = nobody;
  Rank receiver = nobody;
  std::uint32_t communicator = 0;  ///< From `Matcher::communicator`.
  std::int32_t tag = 0;
  StreamId stream = 0;
  std::uint32_t detail = 0;  ///< A send's `Arrival::blocked`; a receive's place among arrivals.
};

/// A par.spawn, or a par.task that names one.
struct Named {
  std::uint64_t message = 0;
  std::uint64_t bytes = 0;
  Time time = 0;
  StreamId stream = 0;
  std::int32_t tag = 0;
  Rank peer = nobody;
  std::uint32_t detail = 0;  ///< Whether a spawn was matched; a task's place among arrivals.
};

/// What one process recorded.
struct Ends {
  std::vector<End> sends;
  std::vector<End> receives;
  std::vector<Named> spawns;
  std::vector<Named> tasks;
};

class Matcher {
 public:
  Matcher(const trace::Reader& reader, Ranks& ranks, Traffic& traffic, const MessageVisitor& visit);

  /// A small number for it.
  std::uint32_t communicator(std::uint64_t id) { return communicators_[{id, 0}]; }
  /// Sends and receives are in order. From `sound_until` on some may be missing, so later ones
  /// cannot be counted off. Leaves `ends` empty.
  void add(ProcessId process, Ends& ends, Time sound_until);
  void finish();

 private:
  /// The sends of one sender, receiver, communicator and tag that await a receive.
  struct Queue {
    std::uint32_t head = 0;
    std::uint32_t tail = 0;
    std::uint32_t waiting = 0;
    std::uint32_t taken = 0;
  };

  void set_aside_unsound(Ends& ends, Time sound_until);
  void forward(ProcessId process, Ends& ends);
  void forward(ProcessId process, ProcessId first_to_come, Rank End::*peer, Ends& ends,
               std::vector<End> Ends::*list);
  void recycle(std::vector<End>& ends);
  void match(const std::vector<End>& sends, const std::vector<End>& receives);
  Queue& queue_of(const End& end);
  void report(const End* send, const End* receive, std::optional<std::uint64_t> number);
  void match_tasks(ProcessId process, Ends& ends);
  void match_task(const Named& task, std::span<Named> spawns);
  void report(const Named* spawn, const Named* task);
  Message& next_message();
  [[nodiscard]] Rank rank_of(StreamId stream) const;

  const trace::Reader& reader_;
  Ranks& ranks_;
  Traffic& traffic_;
  const MessageVisitor& visit_;
  KeyIndex communicators_;
  /// By process: the ends that earlier processes left for it. Its own spawns stay here for good.
  std::vector<Ends> mail_;
  std::vector<std::vector<End>> spare_;
  KeyIndex channels_;
  std::vector<Queue> queues_;
  std::vector<std::uint32_t> next_in_queue_;
  std::vector<Message> messages_;
  std::size_t reported_ = 0;  ///< So many of them await the visitor.
};

}  // namespace telltale::analysis::par

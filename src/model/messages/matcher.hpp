// Pairs the two ends of each message.
//
// Processes are given one after another, by rising id. An end whose peer is yet to come is left in
// that peer's mail, and matched when the peer is given. So an end is kept only between the reading
// of its two processes, and each channel's sends meet its receives in a single call of `match`.
//
// Invariants:
//   - Only a process that is yet to come has sends, receives or tasks in its mail.
//   - In a mail box the ends of one channel are in order, as they all come from one process.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "model/key_index.hpp"
#include "model/messages/ends.hpp"
#include "model/messages/ranks.hpp"
#include "model/messages/traffic.hpp"

namespace telltale::model {

class Matcher {
 public:
  /// Each match is written to its arrival and hold in `traffic`, and told to `visit`, if any.
  Matcher(const trace::Reader& reader, const Ranks& ranks, Traffic& traffic,
          const MessageVisitor& visit);

  /// A small number for it.
  std::uint32_t communicator(std::uint64_t id) { return communicators_[{id, 0}]; }
  /// Sends are in order of time and receives of turn. Leaves `ends` empty.
  void add(ProcessId process, Ends& ends, SoundUntil sound_until);
  /// Reports the ends whose peers never came.
  void finish();

 private:
  /// One sort of end, for each process that is yet to come.
  template <class End>
  class Mail {
   public:
    explicit Mail(std::size_t processes) : boxes_(processes) {}
    std::vector<End>& box(ProcessId process);
    [[nodiscard]] const std::vector<End>& operator[](ProcessId process) const {
      return boxes_[process];
    }
    void discard(ProcessId process);

   private:
    std::vector<std::vector<End>> boxes_;
    std::vector<std::vector<End>> spare_;  ///< Memory that has been touched is cheaper than fresh.
  };

  /// The sends of one channel that await a receive: a list, linked through `next_in_queue_`.
  struct Queue {
    std::uint32_t head = 0;
    std::uint32_t tail = 0;
    std::uint32_t waiting = 0;
    std::uint32_t numbered = 0;  ///< How many of the channel's messages have been reported.
    std::uint32_t receives = 0;  ///< Counted only if some receive follows a loss.
  };

  void set_aside_unsound(ProcessId process, std::vector<SendEnd>& sends);
  bool can_be_counted(const ReceiveEnd& receive, const Queue& queue,
                      const std::vector<SendEnd>& sends);
  template <class End>
  void forward(ProcessId process, std::vector<End>& ends, Rank Channel::*peer,
               ProcessId first_to_come, Mail<End>& mail) const;
  void match(const std::vector<SendEnd>& sends, const std::vector<ReceiveEnd>& receives);
  Queue& queue_of(const Channel& channel);
  void report(const Channel& channel, const SendEnd* send, const ReceiveEnd* receive,
              std::optional<std::uint64_t> number);
  void match_tasks(ProcessId process, Ends& ends);
  void match_task(const TaskEnd& task, ProcessId sender);
  void report(const SpawnEnd* spawn, const TaskEnd* task);
  Arrival& arrival_of(const auto& end) {
    return traffic_.streams[end.stream].arrivals[end.arrival];
  }
  Message& next_message();
  [[nodiscard]] ProcessId process_of(StreamId stream) const {
    return reader_.streams()[stream].process;
  }
  [[nodiscard]] Rank rank_of(StreamId stream) const;

  const trace::Reader& reader_;
  const Ranks& ranks_;
  Traffic& traffic_;
  const MessageVisitor& visit_;
  ProcessId first_not_given_ = 0;
  std::vector<SoundUntil> sound_until_;  ///< By process.
  bool lacks_receives_ = false;          ///< Whether any process so far does.
  std::set<ProcessId> interrupted_;

  KeyIndex communicators_;

  Mail<SendEnd> sends_to_;
  Mail<ReceiveEnd> receives_from_;
  Mail<TaskEnd> tasks_from_;
  /// By process, and then by id and time. They stay to the end, as one may start tasks anywhere.
  std::vector<std::vector<SpawnEnd>> spawns_;

  // Of the current call of `match`.
  KeyIndex channels_;
  std::vector<Queue> queues_;                 ///< By channel.
  std::vector<std::uint32_t> next_in_queue_;  ///< By send.

  std::vector<Message> messages_;
  std::size_t unvisited_ = 0;  ///< So many of them await the visitor.
};

}  // namespace telltale::model

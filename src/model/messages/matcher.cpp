#include "model/messages/matcher.hpp"

#include <array>
#include <cassert>
#include <utility>

#include "model/messages/requests.hpp"
#include "model/nearly_sorted.hpp"

namespace telltale::model {
namespace {

constexpr std::size_t messages_at_once = 256;

/// Ids mostly count up by one, so the place that this implies is tried first.
SpawnEnd* find_spawn(std::span<SpawnEnd> spawns, const TaskEnd& task) {
  if (spawns.empty()) return nullptr;
  const std::uint64_t guess = task.message - spawns.front().message;
  const auto has_id = [&](std::uint64_t i) {
    return i < spawns.size() && spawns[i].message == task.message;
  };
  if (has_id(guess) && !has_id(guess - 1) && !has_id(guess + 1)) return &spawns[guess];
  return bearer_at(spawns, &SpawnEnd::message, task.message, task.time);
}

}  // namespace

template <class End>
std::vector<End>& Matcher::Mail<End>::box(ProcessId process) {
  if (boxes_[process].capacity() == 0 && !spare_.empty()) {
    boxes_[process].swap(spare_.back());
    spare_.pop_back();
  }
  return boxes_[process];
}

template <class End>
void Matcher::Mail<End>::discard(ProcessId process) {
  constexpr std::size_t most_spare = 2;
  std::vector<End> used = std::exchange(boxes_[process], {});
  used.clear();
  if (spare_.size() < most_spare && used.capacity() != 0) spare_.push_back(std::move(used));
}

Matcher::Matcher(const trace::Reader& reader, const Ranks& ranks, Traffic& traffic,
                 const MessageVisitor& visit)
    : reader_(reader),
      ranks_(ranks),
      traffic_(traffic),
      visit_(visit),
      sound_until_(reader.processes().size()),
      sends_to_(reader.processes().size()),
      receives_from_(reader.processes().size()),
      tasks_from_(reader.processes().size()),
      spawns_(reader.processes().size()),
      messages_(messages_at_once) {}

void Matcher::add(ProcessId process, Ends& ends, SoundUntil sound_until) {
  assert(process >= first_not_given_);
  assert(std::ranges::is_sorted(ends.sends, {}, &SendEnd::time));
  first_not_given_ = process + 1;
  sound_until_[process] = sound_until;
  lacks_receives_ = lacks_receives_ || sound_until.receives < time_limit;
  if (sound_until.sends < time_limit) set_aside_unsound(process, ends.sends);
  // A send to oneself goes through one's own mail, and its receive stays to meet it.
  forward(process, ends.sends, &Channel::receiver, process, sends_to_);
  forward(process, ends.receives, &Channel::sender, process + 1, receives_from_);
  match(sends_to_[process], ends.receives);
  match(ends.sends, receives_from_[process]);
  sends_to_.discard(process);
  receives_from_.discard(process);
  ends.sends.clear();
  ends.receives.clear();
  match_tasks(process, ends);
}

void Matcher::finish() {
  for (ProcessId process = 0; process < spawns_.size(); ++process) {
    match(sends_to_[process], {});
    match({}, receives_from_[process]);
    for (const TaskEnd& task : tasks_from_[process]) report(nullptr, &task);
    for (const SpawnEnd& spawn : spawns_[process]) {
      if (!spawn.matched) report(&spawn, nullptr);
    }
  }
  traffic_.interrupted = interrupted_.size();
  if (visit_) visit_(std::span(messages_).first(unvisited_));
}

/// Moves to the mail those ends whose peer is `first_to_come` or later.
template <class End>
void Matcher::forward(ProcessId process, std::vector<End>& ends, Rank Channel::*peer,
                      ProcessId first_to_come, Mail<End>& mail) const {
  // A process has few peers, as a rule, so their boxes are remembered by a hash of their ranks.
  struct Address {
    std::optional<Rank> rank;
    std::vector<End>* box = nullptr;  ///< Null if the ends stay.
  };
  std::array<Address, 64> addresses;
  std::size_t staying = 0;
  for (const End& end : ends) {
    const Rank rank = end.channel.*peer;
    Address& address = addresses[static_cast<std::uint32_t>(rank) * 0x9e3779b9U >> 26];
    if (address.rank != rank) [[unlikely]] {
      const ProcessId other = ranks_.peer(process, rank);
      const bool to_come = other >= first_to_come && other != Ranks::absent;
      address = {rank, to_come ? &mail.box(other) : nullptr};
    }
    if (address.box != nullptr) {
      address.box->push_back(end);
    } else {
      ends[staying++] = end;
    }
  }
  ends.resize(staying);
}

[[gnu::always_inline]] inline Matcher::Queue& Matcher::queue_of(const Channel& channel) {
  const std::uint32_t index = channels_[{pair_of(channel.sender, channel.receiver),
                                         pair_of(channel.communicator, channel.tag)}];
  if (index == queues_.size()) queues_.emplace_back();
  return queues_[index];
}

[[gnu::always_inline]] inline Message& Matcher::next_message() {
  if (unvisited_ == messages_.size()) [[unlikely]] {
    visit_(std::span(messages_).first(std::exchange(unvisited_, 0)));
  }
  return messages_[unvisited_++];
}

[[gnu::always_inline]] inline void Matcher::report(const Channel& channel, const SendEnd* send,
                                                   const ReceiveEnd* receive,
                                                   std::optional<std::uint64_t> number) {
  assert(send != nullptr || receive != nullptr);
  Arrival* arrival = receive != nullptr ? &arrival_of(*receive) : nullptr;
  const bool matched = send != nullptr && receive != nullptr;
  const bool certain = matched && send->bytes == receive->bytes;
  if (matched) {
    assert(arrival->sender == no_stream);
    arrival->sent = send->time;
    arrival->sender = send->stream;
    arrival->blocked = send->blocked;
    arrival->trusted = certain;
    if (send->hold != SendEnd::no_hold) {
      traffic_.holds[send->hold].receiver = receive->stream;
      traffic_.holds[send->hold].arrival = receive->arrival;
    }
  }
  if (!visit_) return;
  std::uint64_t bytes = receive != nullptr ? receive->bytes : 0;
  if (send != nullptr) bytes = send->bytes;
  next_message() = {.sent = send != nullptr ? send->time : 0,
                    .received = arrival != nullptr ? arrival->time : 0,
                    .bytes = bytes,
                    .communicator = communicators_.key(channel.communicator).first,
                    .number = number.value_or(0),
                    .sender_stream = send != nullptr ? send->stream : no_stream,
                    .receiver_stream = receive != nullptr ? receive->stream : no_stream,
                    .sender = channel.sender,
                    .receiver = channel.receiver,
                    .tag = channel.tag,
                    .numbered = number.has_value(),
                    .certain = certain};
}

/// A send that follows a loss has an unknown place in its channel.
void Matcher::set_aside_unsound(ProcessId process, std::vector<SendEnd>& sends) {
  std::erase_if(sends, [&](const SendEnd& send) {
    if (send.time <= sound_until_[process].sends) return false;
    interrupted_.insert(process);
    report(send.channel, &send, nullptr, std::nullopt);
    return true;
  });
}

/// So has a receive, unless its sender lost nothing and the channel has a receive for every send.
bool Matcher::can_be_counted(const ReceiveEnd& receive, const Queue& queue,
                             const std::vector<SendEnd>& sends) {
  if (arrival_of(receive).time <= sound_until_[process_of(receive.stream)].receives) return true;
  return queue.waiting != 0 && queue.waiting + queue.numbered == queue.receives &&
         sound_until_[process_of(sends[queue.head].stream)].sends == time_limit;
}

void Matcher::match(const std::vector<SendEnd>& sends, const std::vector<ReceiveEnd>& receives) {
  if (sends.empty() && receives.empty()) return;
  channels_.clear();
  queues_.clear();
  next_in_queue_.resize(std::max(next_in_queue_.size(), sends.size()));
  for (std::uint32_t i = 0; i < sends.size(); ++i) {
    Queue& queue = queue_of(sends[i].channel);
    (queue.waiting++ == 0 ? queue.head : next_in_queue_[queue.tail]) = i;
    queue.tail = i;
  }
  const auto take = [&](Queue& queue) {
    --queue.waiting;
    return &sends[std::exchange(queue.head, next_in_queue_[queue.head])];
  };
  if (lacks_receives_) {
    for (const ReceiveEnd& receive : receives) ++queue_of(receive.channel).receives;
  }
  for (const ReceiveEnd& receive : receives) {
    Queue& queue = queue_of(receive.channel);
    if (lacks_receives_ && !can_be_counted(receive, queue, sends)) [[unlikely]] {
      interrupted_.insert(process_of(receive.stream));
      report(receive.channel, nullptr, &receive, std::nullopt);
      continue;
    }
    report(receive.channel, queue.waiting != 0 ? take(queue) : nullptr, &receive, queue.numbered++);
  }
  for (Queue& queue : queues_) {
    while (queue.waiting != 0) {
      const SendEnd* send = take(queue);
      report(send->channel, send, nullptr, queue.numbered++);
    }
  }
}

void Matcher::match_tasks(ProcessId process, Ends& ends) {
  sort_nearly_sorted(std::span(ends.spawns),
                     [](const SpawnEnd& spawn) { return std::pair(spawn.message, spawn.time); });
  spawns_[process] = ends.spawns;
  for (const TaskEnd& task : tasks_from_[process]) match_task(task, process);
  tasks_from_.discard(process);
  for (const TaskEnd& task : ends.tasks) {
    // A process with no rank is alone, and need not say that it is rank 0.
    const bool alone = ranks_.of(process) == nobody && task.sender == 0;
    const ProcessId sender = alone ? process : ranks_.peer(process, task.sender);
    if (sender == Ranks::absent) {
      report(nullptr, &task);
    } else if (sender > process) {
      tasks_from_.box(sender).push_back(task);
    } else {
      match_task(task, sender);
    }
  }
  ends.spawns.clear();
  ends.tasks.clear();
}

void Matcher::match_task(const TaskEnd& task, ProcessId sender) {
  assert(sender < first_not_given_);
  SpawnEnd* spawn = find_spawn(spawns_[sender], task);
  if (spawn != nullptr) spawn->matched = true;
  report(spawn, &task);
}

void Matcher::report(const SpawnEnd* spawn, const TaskEnd* task) {
  assert(spawn != nullptr || task != nullptr);
  const bool matched = spawn != nullptr && task != nullptr;
  const bool certain = matched && spawn->tag == task->tag;
  if (matched) {
    Arrival& arrival = arrival_of(*task);
    arrival.sent = spawn->time;
    arrival.sender = spawn->stream;
    // Runtimes wrap and forward messages, so tags may differ; but 0 is also an id that was never
    // set.
    arrival.trusted = certain || task->message != 0;
  }
  if (!visit_) return;
  next_message() = {.sent = spawn != nullptr ? spawn->time : 0,
                    .received = task != nullptr ? task->time : 0,
                    .bytes = spawn != nullptr ? spawn->bytes : task->bytes,
                    .number = spawn != nullptr ? spawn->message : task->message,
                    .sender_stream = spawn != nullptr ? spawn->stream : no_stream,
                    .receiver_stream = task != nullptr ? task->stream : no_stream,
                    .sender = task != nullptr ? task->sender : rank_of(spawn->stream),
                    .receiver = task != nullptr ? rank_of(task->stream) : spawn->receiver,
                    .tag = spawn != nullptr ? spawn->tag : task->tag,
                    .spawned = true,
                    .certain = certain};
}

Rank Matcher::rank_of(StreamId stream) const { return ranks_.of(process_of(stream)); }

}  // namespace telltale::model

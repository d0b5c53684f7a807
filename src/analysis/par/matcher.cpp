#include "analysis/par/matcher.hpp"

#include <array>

#include "analysis/par/nearly_sorted.hpp"

namespace telltale::analysis::par {
namespace {

constexpr std::size_t messages_at_once = 256;

template <class Item>
void release(std::vector<Item>& items) {
  std::vector<Item>().swap(items);
}

/// Ids mostly count up by one, so the place that this implies is tried first. A reused id means the
/// last spawn that does not come after the task, or else the first.
Named* find_spawn(std::span<Named> spawns, const Named& task) {
  if (spawns.empty()) return nullptr;
  const std::uint64_t guess = task.message - spawns.front().message;
  const auto has_id = [&](std::uint64_t i) {
    return i < spawns.size() && spawns[i].message == task.message;
  };
  if (has_id(guess) && !has_id(guess - 1) && !has_id(guess + 1)) return &spawns[guess];
  const auto first = std::ranges::lower_bound(spawns, task.message, {}, &Named::message);
  const auto end = std::ranges::upper_bound(first, spawns.end(), task.message, {}, &Named::message);
  if (first == end) return nullptr;
  const auto after = std::ranges::upper_bound(first, end, task.time, {}, &Named::time);
  return &*(after == first ? after : after - 1);
}

}  // namespace

Matcher::Matcher(const trace::Reader& reader, Ranks& ranks, Traffic& traffic,
                 const MessageVisitor& visit)
    : reader_(reader),
      ranks_(ranks),
      traffic_(traffic),
      visit_(visit),
      mail_(reader.processes().size()),
      messages_(messages_at_once) {}

void Matcher::add(ProcessId process, Ends& ends, Time sound_until) {
  if (sound_until < time_limit) set_aside_unsound(ends, sound_until);
  forward(process, ends);
  Ends& mail = mail_[process];
  match(mail.sends, ends.receives);
  match(ends.sends, mail.receives);
  recycle(mail.sends);
  recycle(mail.receives);
  ends.sends.clear();
  ends.receives.clear();
  match_tasks(process, ends);
}

void Matcher::finish() {
  for (Ends& mail : mail_) {
    match(mail.sends, {});
    match({}, mail.receives);
    for (const Named& task : mail.tasks) report(nullptr, &task);
    for (const Named& spawn : mail.spawns) {
      if (spawn.detail == 0) report(&spawn, nullptr);
    }
    mail = {};
  }
  if (visit_) visit_(std::span(messages_).first(reported_));
}

/// Moves out the ends whose peers are yet to come. A send to oneself is among them.
void Matcher::forward(ProcessId process, Ends& ends) {
  forward(process, process, &End::receiver, ends, &Ends::sends);
  forward(process, process + 1, &End::sender, ends, &Ends::receives);
}

void Matcher::forward(ProcessId process, ProcessId first_to_come, Rank End::*peer, Ends& ends,
                      std::vector<End> Ends::*list) {
  // A process has few peers, as a rule.
  struct Box {
    std::optional<Rank> rank;
    std::vector<End>* ends = nullptr;
  };
  std::array<Box, 64> boxes;
  std::vector<End>& own = ends.*list;
  End* kept = own.data();
  for (const End& end : own) {
    Box& box = boxes[static_cast<std::uint32_t>(end.*peer) * 0x9e3779b9U >> 26];
    if (box.rank != end.*peer) [[unlikely]] {
      const ProcessId other = ranks_.peer(process, end.*peer);
      const bool to_come = other >= first_to_come && other != Ranks::absent;
      box = {end.*peer, to_come ? &(mail_[other].*list) : nullptr};
      if (to_come && box.ends->capacity() == 0 && !spare_.empty()) {
        box.ends->swap(spare_.back());
        spare_.pop_back();
      }
    }
    box.ends != nullptr ? box.ends->push_back(end) : void(*kept++ = end);
  }
  own.resize(static_cast<std::size_t>(kept - own.data()));
}

/// Memory that has been touched is cheaper than fresh.
void Matcher::recycle(std::vector<End>& ends) {
  constexpr std::size_t most_spare = 4;
  ends.clear();
  if (spare_.size() < most_spare && ends.capacity() != 0) spare_.push_back(std::move(ends));
  release(ends);
}

[[gnu::always_inline]] inline Matcher::Queue& Matcher::queue_of(const End& end) {
  const std::uint32_t index =
      channels_[{pair_of(end.sender, end.receiver), pair_of(end.communicator, end.tag)}];
  if (index == queues_.size()) queues_.emplace_back();
  return queues_[index];
}

[[gnu::always_inline]] inline Message& Matcher::next_message() {
  if (reported_ == messages_.size()) [[unlikely]]
    visit_(std::span(messages_).first(std::exchange(reported_, 0)));
  return messages_[reported_++];
}

[[gnu::always_inline]] inline void Matcher::report(const End* send, const End* receive,
                                                   std::optional<std::uint64_t> number) {
  Arrival* arrival =
      receive != nullptr ? &traffic_.streams[receive->stream].arrivals[receive->detail] : nullptr;
  const bool certain = send != nullptr && receive != nullptr && send->bytes == receive->bytes;
  if (send != nullptr && arrival != nullptr) {
    arrival->sent = send->order;
    arrival->sender = send->stream;
    arrival->blocked = send->detail;
    arrival->trusted = certain;
  }
  if (!visit_) return;
  const End& either = send != nullptr ? *send : *receive;
  next_message() = {.sent = send != nullptr ? send->order : 0,
                    .received = arrival != nullptr ? arrival->time : 0,
                    .bytes = either.bytes,
                    .communicator = communicators_.key(either.communicator).first,
                    .number = number.value_or(0),
                    .sender_stream = send != nullptr ? send->stream : no_stream,
                    .receiver_stream = receive != nullptr ? receive->stream : no_stream,
                    .sender = either.sender,
                    .receiver = either.receiver,
                    .tag = either.tag,
                    .numbered = number.has_value(),
                    .certain = certain};
}

void Matcher::set_aside_unsound(Ends& ends, Time sound_until) {
  std::size_t count = std::erase_if(ends.sends, [&](const End& send) {
    if (send.order <= sound_until) return false;
    report(&send, nullptr, std::nullopt);
    return true;
  });
  count += std::erase_if(ends.receives, [&](const End& receive) {
    if (traffic_.streams[receive.stream].arrivals[receive.detail].time <= sound_until) return false;
    report(nullptr, &receive, std::nullopt);
    return true;
  });
  traffic_.interrupted += count != 0 ? 1 : 0;
}

void Matcher::match(const std::vector<End>& sends, const std::vector<End>& receives) {
  if (sends.empty() && receives.empty()) return;
  channels_.clear();
  queues_.clear();
  next_in_queue_.resize(std::max(next_in_queue_.size(), sends.size()));
  for (std::uint32_t i = 0; i < sends.size(); ++i) {
    Queue& queue = queue_of(sends[i]);
    (queue.waiting++ == 0 ? queue.head : next_in_queue_[queue.tail]) = i;
    queue.tail = i;
  }
  const auto take = [&](Queue& queue) {
    --queue.waiting;
    return &sends[std::exchange(queue.head, next_in_queue_[queue.head])];
  };
  for (const End& receive : receives) {
    Queue& queue = queue_of(receive);
    report(queue.waiting != 0 ? take(queue) : nullptr, &receive, queue.taken++);
  }
  for (Queue& queue : queues_) {
    while (queue.waiting != 0) report(take(queue), nullptr, queue.taken++);
  }
}

void Matcher::match_tasks(ProcessId process, Ends& ends) {
  Ends& mail = mail_[process];
  sort_nearly_sorted(std::span(ends.spawns),
                     [](const Named& spawn) { return std::pair(spawn.message, spawn.time); });
  mail.spawns = ends.spawns;
  for (const Named& task : mail.tasks) match_task(task, mail.spawns);
  for (const Named& task : ends.tasks) {
    // A process on its own need not say that it is rank 0.
    const bool alone = mail_.size() == 1 && ranks_.of(process) == nobody && task.peer == 0;
    const ProcessId peer = alone ? process : ranks_.peer(process, task.peer);
    if (peer == Ranks::absent) {
      report(nullptr, &task);
    } else if (peer > process) {
      mail_[peer].tasks.push_back(task);
    } else {
      match_task(task, mail_[peer].spawns);
    }
  }
  release(mail.tasks);
  ends.spawns.clear();
  ends.tasks.clear();
}

void Matcher::match_task(const Named& task, std::span<Named> spawns) {
  Named* spawn = find_spawn(spawns, task);
  if (spawn != nullptr) spawn->detail = 1;
  report(spawn, &task);
}

void Matcher::report(const Named* spawn, const Named* task) {
  const bool matched = spawn != nullptr && task != nullptr;
  const bool certain = matched && spawn->tag == task->tag;
  if (matched) {
    Arrival& arrival = traffic_.streams[task->stream].arrivals[task->detail];
    arrival.sent = spawn->time;
    arrival.sender = spawn->stream;
    // Runtimes wrap and forward messages, so tags may differ; but 0 is also an id that was never
    // set.
    arrival.trusted = certain || task->message != 0;
  }
  if (!visit_) return;
  const Named& either = spawn != nullptr ? *spawn : *task;
  next_message() = {.sent = spawn != nullptr ? spawn->time : 0,
                    .received = task != nullptr ? task->time : 0,
                    .bytes = either.bytes,
                    .number = either.message,
                    .sender_stream = spawn != nullptr ? spawn->stream : no_stream,
                    .receiver_stream = task != nullptr ? task->stream : no_stream,
                    .sender = task != nullptr ? task->peer : rank_of(spawn->stream),
                    .receiver = task != nullptr ? rank_of(task->stream) : spawn->peer,
                    .tag = either.tag,
                    .spawned = true,
                    .certain = certain};
}

Rank Matcher::rank_of(StreamId stream) const {
  return ranks_.of(reader_.streams()[stream].process);
}

}  // namespace telltale::analysis::par

#include "model/messages/process_reader.hpp"

#include <cassert>
#include <tuple>
#include <utility>

#include "domains/par.hpp"
#include "domains/reader.hpp"
#include "model/messages/calls.hpp"
#include "model/messages/requests.hpp"
#include "model/nearly_sorted.hpp"

namespace telltale::model {
namespace {

/// Who waits for whom, by the operation alone.
Attendance duties_in(std::int64_t operation, bool is_root) {
  const bool from_root = operation == TELLTALE_PAR_BROADCAST || operation == TELLTALE_PAR_SCATTER ||
                         operation == TELLTALE_PAR_SIGNAL;
  const bool to_root = operation == TELLTALE_PAR_GATHER || operation == TELLTALE_PAR_REDUCE;
  return {.waits = from_root ? !is_root : !to_root || is_root,
          .awaited = from_root ? is_root : !to_root || !is_root};
}

bool holds_all_until_all_have_come(const domains::par::Collective& part) {
  return part.operation == TELLTALE_PAR_BARRIER ||
         (part.sent != 0 &&
          (part.operation == TELLTALE_PAR_ALLREDUCE || part.operation == TELLTALE_PAR_ALLGATHER));
}

/// Whether sends or receives may be missing from among those that are there.
bool breaks_counting(const Limit& limit) {
  // A warning says neither what is missing nor when. If it is messages, sizes will mostly disagree.
  if (limit.cause == Limit::Cause::warning) return false;
  if (limit.cause == Limit::Cause::after_end || limit.cause == Limit::Cause::tail_missing)
    return false;
  return limit.sort == Lack::skipped || limit.sort == Lack::sampled || limit.sort == Lack::unseen;
}

}  // namespace

/// Reads block after block, stream after stream and process after process. The end of each settles
/// what could not be known before it.
class ProcessReader::Scan {
  using Batch = trace::Batch;
  using Call = Calls::Call;

 public:
  Scan(const TrafficSource& source, std::span<StreamTraffic> streams)
      : reader_(source.reader),
        roles_(source.roles),
        ranks_(source.ranks),
        coverage_(source.coverage),
        streams_(streams),
        types_(roles_.par_types()),
        has_calls_(!roles_.types({Role::call, Role::idle, Role::request}).empty()) {}

  std::span<ProcessTraffic> read(std::vector<StreamId> streams, const Progress& progress) {
    trace::BatchCursor cursor = reader_.batches({.types = types_, .streams = std::move(streams)});
    begun_ = 0;
    stream_ = no_stream;
    std::size_t block = 0;
    while (const Batch* batch = cursor.next()) {
      if (cursor.position() != block) {
        block = cursor.position();
        end_block();
        if (progress) progress(cursor.progress());
      }
      if (batch->stream != stream_) begin_stream(*batch);
      if (batch->size != 0) add(*batch);
    }
    end_block();
    end_stream();
    end_process();
    return std::span(processes_).first(begun_);
  }

 private:
  /// For reserving room, and so kept low enough that a false count in a file cannot make it fail.
  [[nodiscard]] std::size_t events_of(Role role) const {
    std::uint64_t count = 0;
    for (const auto& [type, events] : reader_.processes()[process_].events_by_type) {
      count += roles_[type] == role ? events : 0;
    }
    return std::min(count, reader_.totals().bytes);
  }

  void begin_process(ProcessId process) {
    process_ = process;
    if (begun_ == processes_.size()) processes_.emplace_back();
    own_ = &processes_[begun_++];
    // The room for its ends is used again.
    own_->ends = std::exchange(*own_, {}).ends;
    own_->process = process;
    own_->ends.sends.reserve(events_of(Role::send));
    own_->ends.receives.reserve(events_of(Role::receive));
    arrivals_.reserve(events_of(Role::receive) + events_of(Role::task));
    latest_communicator_.reset();
  }

  void begin_stream(const Batch& batch) {
    assert(stream_ == no_stream || (batch.stream > stream_ && batch.process >= process_));
    end_stream();
    if (stream_ == no_stream || batch.process != process_) {
      end_process();
      begin_process(batch.process);
    }
    stream_ = batch.stream;
    last_task_end_ = -time_limit;
  }

  std::uint32_t communicator(std::uint64_t id) {
    if (!latest_communicator_ || id != latest_communicator_->first) [[unlikely]] {
      latest_communicator_ = {id, own_->communicators[{id, 0}]};
    }
    return latest_communicator_->second;
  }

  void add(const Batch& batch) {
    const Role role = roles_[batch.type];
    extend(batch, role);
    if (role == Role::send) add_sends(batch);
    if (role == Role::receive) add_receives(batch);
    if (role == Role::call) add_calls(batch);
    if (role == Role::idle) calls_.add(batch, [](Call*) {});
    if (role == Role::request) add_requests(batch);
    if (role == Role::sent) add_sents(batch);
    if (role == Role::post) add_posts(batch);
    if (role == Role::spawn) add_spawns(batch);
    if (role == Role::task) add_tasks(batch);
    if (!ranks_.addressable(process_)) return;
    if (role == Role::collective) add_collectives(batch);
    if (role == Role::join) add_joins(batch);
    if (role == Role::await) add_awaits(batch);
  }

  void extend(const Batch& batch, Role role) {
    if (is_untimed(batch)) return;
    Time first = time_limit;
    Time last = -time_limit;
    if (batch.durations.empty()) {
      for (const Time time : batch.times) {
        std::tie(first, last) = std::pair(std::min(first, time), std::max(last, time));
      }
    }
    for (std::size_t i = 0; i < batch.durations.size(); ++i) {
      first = std::min(first, batch.times[i]);
      last = std::max(last, batch.times[i] + batch.durations[i]);
    }
    last = bounded(last);
    StreamTraffic& stream = streams_[stream_];
    stream.first = std::min(stream.first, bounded(first));
    stream.last = std::max(stream.last, last);
    if (role != Role::idle) stream.last_work = std::max(stream.last_work, last);
    stream.has_tasks = stream.has_tasks || role == Role::task;
  }

  /// Such an event has the time of an earlier one, which may be from before its call.
  [[nodiscard]] bool is_untimed(const Batch& batch) const {
    return reader_.types()[batch.type].shape == trace::Shape::untimed;
  }

  /// Lists the batch's events, which their owner keeps from `first_item` on, to have their calls
  /// found.
  void seek_calls(const Batch& batch, std::size_t first_item, std::vector<Inner>& events) const {
    if (!has_calls_) return;
    const bool untimed = is_untimed(batch);
    Inner* const added = grow(events, batch.size);
    for (std::size_t i = 0, count = batch.size; i < count; ++i) {
      added[i] = {batch.sequences[i], untimed ? time_limit : batch.times[i], first_item + i};
    }
    merge_by_sequence(events, batch.size);
  }

  void add_calls(const Batch& batch) {
    calls_.add(batch, [&](Call* added) {
      call_.each_row(
          batch, [&](std::size_t i, const domains::par::Call& call) { added[i].name = call.name; });
    });
  }

  void add_sends(const Batch& batch) {
    seek_calls(batch, own_->ends.sends.size(), inner_.sends);
    const Rank own = ranks_.of(process_);
    SendEnd* const added = grow(own_->ends.sends, batch.size);
    send_.each_row(batch, [&](std::size_t i, const domains::par::Send& send) {
      added[i].time = bounded(batch.times[i]);
      added[i].bytes = send.size;
      added[i].channel = {own, std::max(send.receiver, nobody), communicator(send.communicator),
                          send.tag};
      added[i].stream = stream_;
    });
    transfers_ = true;
  }

  void add_receives(const Batch& batch) {
    const std::size_t first = arrivals_.size();
    seek_calls(batch, first, inner_.receives);
    const Rank own = ranks_.of(process_);
    ReceiveEnd* const added = grow(own_->ends.receives, batch.size);
    Arrival* const arrivals = grow(arrivals_, batch.size);
    receive_.each_row(batch, [&](std::size_t i, const domains::par::Receive& receive) {
      added[i] = {
          static_cast<std::int64_t>(receive.posted),
          receive.size,
          {std::max(receive.sender, nobody), own, communicator(receive.communicator), receive.tag},
          stream_,
          static_cast<std::uint32_t>(first + i)};
      arrivals[i].time = arrivals[i].since = bounded(batch.times[i]);
    });
    transfers_ = true;
  }

  void add_requests(const Batch& batch) {
    for (trace::Event event{&batch, 0}; event.row < batch.size; ++event.row) {
      block_requests_.emplace_back(event.sequence(), request_(event).request);
    }
  }

  void add_sents(const Batch& batch) {
    seek_calls(batch, requests_.over.size(), inner_.sents);
    for (trace::Event event{&batch, 0}; event.row < batch.size; ++event.row) {
      const domains::par::Sent sent = sent_(event);
      const Time time = bounded(event.time());
      requests_.over.push_back({sent.request, time, time, stream_, sent.cancelled});
    }
  }

  void add_posts(const Batch& batch) {
    seek_calls(batch, requests_.posted.size(), inner_.posts);
    for (trace::Event event{&batch, 0}; event.row < batch.size; ++event.row) {
      requests_.posted.push_back({static_cast<std::int64_t>(post_(event).posted)});
    }
  }

  /// `part` is a collective, a join or an await. Each root's signal is a collective of its own.
  Attendance& attend(const trace::Event& event, const auto& part) {
    const Rank signaller = part.operation == TELLTALE_PAR_SIGNAL ? part.root : nobody;
    own_->collectives.push_back(
        {part.communicator, pair_of(ranks_.job(process_), signaller), part.number});
    Attendance& attendance =
        attendances_.emplace_back(duties_in(part.operation, part.root == ranks_.of(process_)));
    attendance.begin = bounded(event.time());
    attendance.end = end_of(event.time(), event.duration());
    return attendance;
  }

  void add_collectives(const Batch& batch) {
    for (trace::Event event{&batch, 0}; event.row < batch.size; ++event.row) {
      const domains::par::Collective part = collective_(event);
      attend(event, part).strict = !batch.open && holds_all_until_all_have_come(part);
    }
  }

  void add_joins(const Batch& batch) {
    for (trace::Event event{&batch, 0}; event.row < batch.size; ++event.row) {
      attend(event, join_(event)).waits = false;
    }
  }

  void add_awaits(const Batch& batch) {
    seek_calls(batch, attendances_.size(), inner_.awaits);
    for (trace::Event event{&batch, 0}; event.row < batch.size; ++event.row) {
      attend(event, await_(event)).returning = true;
    }
  }

  void add_spawns(const Batch& batch) {
    for (trace::Event event{&batch, 0}; event.row < batch.size; ++event.row) {
      const domains::par::Spawn spawn = spawn_(event);
      own_->ends.spawns.push_back({spawn.message, spawn.size, bounded(event.time()), stream_,
                                   spawn.tag, as_rank(spawn.receiver)});
    }
  }

  void add_tasks(const Batch& batch) {
    for (trace::Event event{&batch, 0}; event.row < batch.size; ++event.row) {
      const domains::par::Task task = task_(event);
      const Time time = bounded(event.time());
      const Time free_since = std::exchange(last_task_end_, end_of(time, event.duration()));
      if (task.sender < 0) continue;
      own_->ends.tasks.push_back({task.message, task.size, time, stream_, task.tag, task.sender,
                                  static_cast<std::uint32_t>(arrivals_.size())});
      arrivals_.push_back({.time = time, .since = std::min(free_since, time)});
    }
  }

  void end_block() {
    find_requested_sends();
    if (calls_.empty()) return;
    calls_.settle(inner_.sends, [&](std::size_t i, Call& call) {
      call.fruitful = true;
      note_blocking(own_->ends.sends[i], call.end);
    });
    calls_.mark_fruitful(inner_.sents);
    calls_.mark_fruitful(inner_.awaits);
    calls_.settle(inner_.receives, [&](std::size_t i, Call& call) {
      call.fruitful = true;
      calls_.date_up_to(call);
      arrivals_[i].since = call.waiting_since;
    });
    calls_.date_all();
    calls_.settle(inner_.posts,
                  [&](std::size_t i, const Call& call) { requests_.posted[i].time = call.start; });
    calls_.settle(inner_.sents, [&](std::size_t i, const Call& call) {
      requests_.over[i].from = call.waiting_since;
      requests_.over[i].until = call.end;
    });
    calls_.settle(inner_.awaits, [&](std::size_t i, const Call& call) {
      attendances_[i].begin = call.waiting_since;
      attendances_[i].end = call.end;
    });
    calls_.end_block();
  }

  /// A request comes before the end of its send's call, so the send is still listed.
  void find_requested_sends() {
    for (const auto& [sequence, id] : block_requests_) {
      const auto after = std::ranges::upper_bound(inner_.sends, sequence, {}, &Inner::sequence);
      if (after == inner_.sends.begin()) continue;
      requests_.begun.push_back({id, own_->ends.sends[after[-1].item].time, after[-1].item});
    }
    block_requests_.clear();
  }

  void note_blocking(SendEnd& send, Time until) {
    const Time units = std::max<Time>(until - send.time, 0) / Arrival::blocked_unit;
    if (units <= Arrival::max_blocked) [[likely]] {
      send.blocked = static_cast<std::uint32_t>(units);
      return;
    }
    send.hold = static_cast<std::uint32_t>(own_->holds.size());
    own_->holds.push_back({send.time, until, send.stream});
  }

  void end_stream() {
    if (stream_ == no_stream) return;
    // Each takes no more room than it needs.
    const bool fills_its_room = arrivals_.size() >= arrivals_.capacity() / 16 * 15;
    streams_[stream_].arrivals = fills_its_room ? std::exchange(arrivals_, {}) : arrivals_;
    if (!attendances_.empty()) own_->attending.push_back(stream_);
    streams_[stream_].attendances = attendances_;
    arrivals_.clear();
    attendances_.clear();
    inner_ = {};
    calls_.end_stream();
    if (std::exchange(transfers_, false)) transferring_.push_back(stream_);
  }

  /// The time up to which the process's events of that type are all there.
  [[nodiscard]] Time sound_until(const char* type) const {
    const Coverage own = coverage_.of(process_).about({type});
    Time until = time_limit;
    for (const Limit* limit : own.limits()) {
      if (!breaks_counting(*limit)) continue;
      if (limit->stream && !std::ranges::binary_search(transferring_, *limit->stream)) continue;
      const bool from_start = limit->period.from <= reader_.processes()[process_].start;
      until = std::min(until, from_start ? -time_limit : limit->period.from);
    }
    return until;
  }

  void end_process() {
    if (stream_ == no_stream) return;
    requests_.settle_sends(*own_);
    const auto unnumbered = [](const ReceiveEnd& receive) { return receive.turn == 0; };
    if (std::ranges::all_of(own_->ends.receives, unnumbered)) {
      requests_.posted.clear();
      for (ReceiveEnd& receive : own_->ends.receives) {
        receive.turn = streams_[receive.stream].arrivals[receive.arrival].time;
      }
    }
    sort_nearly_sorted(std::span(own_->ends.sends), &SendEnd::time);
    sort_nearly_sorted(std::span(own_->ends.receives), &ReceiveEnd::turn);
    requests_.settle_receives(own_->ends.receives, streams_);
    own_->sound_until = {sound_until("par.send"), sound_until("par.receive")};
    transferring_.clear();
  }

  const trace::Reader& reader_;
  const domains::Reader<domains::par::Call> call_{reader_};
  const domains::Reader<domains::par::Send> send_{reader_};
  const domains::Reader<domains::par::Request> request_{reader_};
  const domains::Reader<domains::par::Sent> sent_{reader_};
  const domains::Reader<domains::par::Post> post_{reader_};
  const domains::Reader<domains::par::Receive> receive_{reader_};
  const domains::Reader<domains::par::Collective> collective_{reader_};
  const domains::Reader<domains::par::Join> join_{reader_};
  const domains::Reader<domains::par::Await> await_{reader_};
  const domains::Reader<domains::par::Spawn> spawn_{reader_};
  const domains::Reader<domains::par::Task> task_{reader_};
  const Roles& roles_;
  const Ranks& ranks_;
  const Coverage& coverage_;
  std::span<StreamTraffic> streams_;
  const std::vector<trace::TypeId> types_;
  const bool has_calls_;  ///< If not, nothing would ever empty `inner_`.
  std::vector<ProcessTraffic> processes_;
  std::size_t begun_ = 0;  ///< So many of them are of this scan.

  // Of the current process.
  ProcessId process_ = 0;
  ProcessTraffic* own_ = nullptr;
  std::optional<std::pair<std::uint64_t, std::uint32_t>> latest_communicator_;  ///< Id and place.
  Requests requests_;
  std::vector<StreamId> transferring_;  ///< Its streams that have sends or receives.

  // Of the current stream.
  StreamId stream_ = no_stream;
  std::vector<Arrival> arrivals_;
  std::vector<Attendance> attendances_;
  bool transfers_ = false;
  Time last_task_end_ = 0;
  struct {
    std::vector<Inner> sends;     ///< Their items are in `ends.sends`,
    std::vector<Inner> receives;  ///< `arrivals_`,
    std::vector<Inner> posts;     ///< `requests_.posted`,
    std::vector<Inner> sents;     ///< `requests_.over`
    std::vector<Inner> awaits;    ///< and `attendances_`.
  } inner_;

  // Of the current block.
  Calls calls_;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> block_requests_;  ///< Sequence and id.
};

ProcessReader::ProcessReader(const TrafficSource& source, std::span<StreamTraffic> streams)
    : scan_(std::make_unique<Scan>(source, streams)) {}

ProcessReader::~ProcessReader() = default;

std::span<ProcessTraffic> ProcessReader::read(std::vector<StreamId> streams,
                                              const Progress& progress) {
  return scan_->read(std::move(streams), progress);
}

}  // namespace telltale::model

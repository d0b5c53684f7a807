#include "analysis/par/traffic.hpp"

#include <unordered_map>

#include "analysis/par/grow.hpp"
#include "analysis/par/matcher.hpp"
#include "analysis/par/nearly_sorted.hpp"
#include "telltale/par.h"

namespace telltale::analysis::par {
namespace {

using trace::Batch;

/// A span in which a stream can be held up.
struct Enclosure {
  std::uint64_t sequence;
  Time start;
  Time end;
  bool transfers = false;  ///< A send or receive lies in it.
  Time waiting_since = 0;
};

/// A wait is often a run of calls: tests that fail, or a probe, and then the receive.
bool wait_goes_on(const Enclosure& before, const Enclosure& next) {
  constexpr Time moment = 2000;
  const Time gap = next.start - before.end;
  return !before.transfers && gap >= 0 && gap <= std::max(moment, (before.end - before.start) / 16);
}

/// Calls `enclosed(i, span)` for each event whose next span in the stream is around it, and forgets
/// the events that have a next span. The events are the last of those numbered below `end`.
void enclose(std::vector<std::uint64_t>& sequences, std::size_t end, std::span<Enclosure> spans,
             auto enclosed) {
  const std::size_t count = sequences.size();
  const std::uint64_t* const numbers = sequences.data();
  std::size_t done = 0;
  for (Enclosure* next = spans.data(); done < count; ++done) {
    const std::uint64_t sequence = numbers[done];
    if (sequence > spans.back().sequence) break;
    if (done > 0 && sequence < numbers[done - 1]) next = spans.data();
    while (next->sequence < sequence) ++next;
    enclosed(end - count + done, *next);
  }
  sequences.erase(sequences.begin(), sequences.begin() + static_cast<std::ptrdiff_t>(done));
}

void set_duties(Attendance& attendance, std::int64_t operation, bool is_root, bool contributes) {
  const bool from_root = operation == TELLTALE_PAR_BROADCAST || operation == TELLTALE_PAR_SCATTER;
  const bool to_root = operation == TELLTALE_PAR_GATHER || operation == TELLTALE_PAR_REDUCE;
  attendance.waits = from_root ? !is_root : !to_root || is_root;
  attendance.awaited = from_root ? is_root : !to_root || !is_root;
  attendance.strict =
      operation == TELLTALE_PAR_BARRIER ||
      (contributes && (operation == TELLTALE_PAR_ALLREDUCE || operation == TELLTALE_PAR_ALLGATHER));
}

class TrafficReader {
 public:
  TrafficReader(const trace::Reader& reader, const MessageVisitor& visit)
      : reader_(reader),
        roles_(reader),
        ranks_(reader, roles_),
        matcher_(reader, ranks_, traffic_, visit),
        encloses_(!roles_.types({Role::call, Role::idle}).empty()) {
    traffic_.streams.resize(reader.streams().size());
    traffic_.contested_ranks = ranks_.contested();
    for (const trace::Gap& gap : reader.gaps()) gaps_.emplace(gap.process, &gap);
    ends_.sends.reserve(most_in_a_stream({Role::send}));
    ends_.receives.reserve(most_in_a_stream({Role::receive}));
    arrivals_.reserve(most_in_a_stream({Role::receive, Role::task}));
  }

  Traffic read(const Progress& progress) {
    trace::BatchCursor cursor = reader_.batches({.types = roles_.par_types()});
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
    matcher_.finish();
    traffic_.collectives = static_cast<std::uint32_t>(collectives_.size());
    return std::move(traffic_);
  }

 private:
  /// A guess for reserving room, kept low enough that a false count in a file cannot make it fail.
  [[nodiscard]] std::size_t most_in_a_stream(std::initializer_list<Role> roles) const {
    std::uint64_t in_all = 0;
    std::uint64_t longest = 0;
    for (const trace::TypeId type : roles_.types(roles))
      in_all += reader_.totals().events_by_type[type];
    for (const trace::Stream& stream : reader_.streams())
      longest = std::max(longest, stream.events);
    return std::min({in_all, longest, reader_.totals().bytes});
  }

  void begin_stream(const Batch& batch) {
    end_stream();
    if (batch.process != process_) end_process();
    stream_ = batch.stream;
    process_ = batch.process;
    last_task_end_ = -time_limit;
    last_enclosure_.transfers = true;
    transfers_before_ = transfers();
  }

  void add(const Batch& batch) {
    const Role role = roles_[batch.type];
    extend(batch, role);
    if (role == Role::send) add_sends(batch);
    if (role == Role::receive) add_receives(batch);
    if (role == Role::call || role == Role::idle) add_enclosures(batch);
    if (role == Role::collective && ranks_.addressable(process_)) add_collectives(batch);
    if (role == Role::spawn) add_spawns(batch);
    if (role == Role::task) add_tasks(batch);
  }

  void extend(const Batch& batch, Role role) {
    Time first = time_limit;
    Time last = -time_limit;
    if (batch.durations.empty()) {
      for (const Time time : batch.times)
        std::tie(first, last) = std::pair(std::min(first, time), std::max(last, time));
    }
    for (std::size_t i = 0; i < batch.durations.size(); ++i) {
      first = std::min(first, batch.times[i]);
      last = std::max(last, batch.times[i] + batch.durations[i]);
    }
    last = bounded(last);
    StreamTraffic& stream = traffic_.streams[stream_];
    stream.first = std::min(stream.first, bounded(first));
    stream.last = std::max(stream.last, last);
    if (role != Role::idle) stream.last_work = std::max(stream.last_work, last);
    stream.has_tasks = stream.has_tasks || role == Role::task;
  }

  /// Fills in what sends and receives have in common.
  End* add_ends(const Batch& batch, std::vector<End>& all, Rank End::*own, Rank End::*peer,
                std::vector<std::uint64_t>& loose) {
    namespace at = field::transfer;
    const Rank rank = ranks_.of(process_);
    const StreamId stream = stream_;
    const std::uint64_t* const peers = batch.columns[at::peer].values.data();
    const std::uint64_t* const communicators = batch.columns[at::communicator].values.data();
    const std::uint64_t* const tags = batch.columns[at::tag].values.data();
    const std::uint64_t* const sizes = batch.columns[at::size].values.data();
    End* const ends = grow(all, batch.size);
    std::uint32_t index = 0;
    for (std::size_t i = 0, count = batch.size; i < count; ++i) {
      if (i == 0 || communicators[i] != communicators[i - 1])
        index = matcher_.communicator(communicators[i]);
      End& end = ends[i];
      end.bytes = sizes[i];
      end.*own = rank;
      end.*peer = std::max(static_cast<Rank>(peers[i]), nobody);
      end.communicator = index;
      end.tag = static_cast<std::int32_t>(tags[i]);
      end.stream = stream;
    }
    if (encloses_) loose.insert(loose.end(), batch.sequences.begin(), batch.sequences.end());
    return ends;
  }

  void add_sends(const Batch& batch) {
    End* send = add_ends(batch, ends_.sends, &End::sender, &End::receiver, loose_sends_);
    for (const Time time : batch.times) send++->order = bounded(time);
  }

  void add_receives(const Batch& batch) {
    End* const receives =
        add_ends(batch, ends_.receives, &End::receiver, &End::sender, loose_receives_);
    const std::uint64_t* const posted = batch.columns[field::transfer::posted].values.data();
    const std::size_t first = arrivals_.size();
    Arrival* const arrivals = grow(arrivals_, batch.size);
    for (std::size_t i = 0, count = batch.size; i < count; ++i) {
      receives[i].order = static_cast<Time>(posted[i]);
      receives[i].detail = static_cast<std::uint32_t>(first + i);
      arrivals[i].time = arrivals[i].since = bounded(batch.times[i]);
    }
  }

  void add_enclosures(const Batch& batch) {
    const auto before = static_cast<std::ptrdiff_t>(enclosures_.size());
    Enclosure* const spans = grow(enclosures_, batch.size);
    for (std::size_t i = 0, count = batch.size; i < count; ++i) {
      spans[i].sequence = batch.sequences[i];
      spans[i].start = bounded(batch.times[i]);
      spans[i].end = end_of(batch.times[i], batch.durations[i]);
    }
    std::ranges::inplace_merge(enclosures_, enclosures_.begin() + before, {}, &Enclosure::sequence);
  }

  void add_collectives(const Batch& batch) {
    namespace at = field::collective;
    for (std::size_t i = 0; i < batch.size; ++i) {
      const trace::Event event{&batch, i};
      const Key key{
          pair_of(ranks_.job(process_), matcher_.communicator(event.unsigned_at(at::communicator))),
          event.unsigned_at(at::number)};
      Attendance attendance{bounded(event.time()), end_of(event.time(), event.duration()),
                            collectives_[key]};
      set_duties(attendance, event.signed_at(at::operation),
                 event.signed_at(at::root) == ranks_.of(process_),
                 event.unsigned_at(at::sent) != 0);
      attendance.strict = attendance.strict && !batch.open;
      attendances_.push_back(attendance);
    }
  }

  void add_spawns(const Batch& batch) {
    namespace at = field::spawn;
    for (std::size_t i = 0; i < batch.size; ++i) {
      const trace::Event event{&batch, i};
      ends_.spawns.push_back({event.unsigned_at(at::message), event.unsigned_at(at::size),
                              bounded(event.time()), stream_,
                              static_cast<std::int32_t>(event.signed_at(at::tag)),
                              as_rank(event.signed_at(at::receiver))});
    }
  }

  void add_tasks(const Batch& batch) {
    namespace at = field::task;
    for (std::size_t i = 0; i < batch.size; ++i) {
      const trace::Event event{&batch, i};
      const Time time = bounded(event.time());
      const Time free_since = std::exchange(last_task_end_, end_of(time, event.duration()));
      const Rank sender = as_rank(event.signed_at(at::sender));
      if (sender == nobody) continue;
      ends_.tasks.push_back({event.unsigned_at(at::message), event.unsigned_at(at::size), time,
                             stream_, static_cast<std::int32_t>(event.signed_at(at::tag)), sender,
                             static_cast<std::uint32_t>(arrivals_.size())});
      arrivals_.push_back({.time = time, .since = std::min(free_since, time)});
    }
  }

  void end_block() {
    if (enclosures_.empty()) return;
    enclose(loose_sends_, ends_.sends.size(), enclosures_, [&](std::size_t i, Enclosure& span) {
      End& send = ends_.sends[i];
      if (span.start > send.order) return;
      span.transfers = true;
      const Time blocked = (span.end - send.order) / Arrival::blocked_unit;
      send.detail = static_cast<std::uint32_t>(std::clamp<Time>(blocked, 0, Arrival::max_blocked));
    });
    Enclosure* dated = enclosures_.data();
    const auto date_up_to = [&](const Enclosure& span) {
      for (; dated <= &span; ++dated) {
        const Enclosure& before = dated == enclosures_.data() ? last_enclosure_ : dated[-1];
        dated->waiting_since = wait_goes_on(before, *dated) ? before.waiting_since : dated->start;
      }
    };
    enclose(loose_receives_, ends_.receives.size(), enclosures_,
            [&](std::size_t i, Enclosure& span) {
              Arrival& arrival = arrivals_[ends_.receives[i].detail];
              if (span.start > arrival.time) return;
              span.transfers = true;
              date_up_to(span);
              arrival.since = span.waiting_since;
            });
    date_up_to(enclosures_.back());
    last_enclosure_ = enclosures_.back();
    enclosures_.clear();
  }

  [[nodiscard]] std::size_t transfers() const { return ends_.sends.size() + ends_.receives.size(); }

  void end_stream() {
    if (stream_ == no_stream) return;
    traffic_.streams[stream_].arrivals = arrivals_;
    traffic_.streams[stream_].attendances = attendances_;
    arrivals_.clear();
    attendances_.clear();
    loose_sends_.clear();
    loose_receives_.clear();
    if (transfers() != transfers_before_) transferring_.push_back(stream_);
  }

  /// The time up to which the process's sends and receives are all there.
  [[nodiscard]] Time sound_until() const {
    const trace::Process& process = reader_.processes()[process_];
    Time until = process.from_start ? time_limit : -time_limit;
    for (auto [entry, end] = gaps_.equal_range(process_); entry != end; ++entry) {
      const trace::Gap& gap = *entry->second;
      if (gap.stream && !std::ranges::binary_search(transferring_, *gap.stream)) continue;
      until = std::min(until, gap.from <= process.start ? -time_limit : gap.from);
    }
    for (const trace::Setting& setting : process.settings) {
      const Role role = roles_[setting.type];
      if (setting.sample_every > 1 && (role == Role::send || role == Role::receive)) {
        until = std::min(until, setting.time);
      }
    }
    return until;
  }

  void end_process() {
    if (stream_ == no_stream) return;
    const auto unnumbered = [](const End& receive) { return receive.order == 0; };
    if (std::ranges::all_of(ends_.receives, unnumbered)) {
      for (End& receive : ends_.receives) {
        receive.order = traffic_.streams[receive.stream].arrivals[receive.detail].time;
      }
    }
    sort_nearly_sorted(std::span(ends_.sends), &End::order);
    sort_nearly_sorted(std::span(ends_.receives), &End::order);
    matcher_.add(process_, ends_, sound_until());
    transferring_.clear();
  }

  const trace::Reader& reader_;
  Roles roles_;
  Ranks ranks_;
  Traffic traffic_;
  Matcher matcher_;
  const bool encloses_;
  std::unordered_multimap<ProcessId, const trace::Gap*> gaps_;
  KeyIndex collectives_;

  // Of the current process.
  ProcessId process_ = 0;
  Ends ends_;
  std::vector<StreamId> transferring_;  ///< Its streams that have sends or receives.

  // Of the current stream.
  StreamId stream_ = no_stream;
  std::vector<Arrival> arrivals_;
  std::vector<Attendance> attendances_;
  std::size_t transfers_before_ = 0;
  Time last_task_end_ = 0;
  /// The sequence numbers of its latest sends and receives, which no span has followed yet.
  std::vector<std::uint64_t> loose_sends_;
  std::vector<std::uint64_t> loose_receives_;
  std::vector<Enclosure> enclosures_;  ///< Of the current block.
  Enclosure last_enclosure_ = {};      ///< Of those before it.
};

}  // namespace

Traffic read_traffic(const trace::Reader& reader, const MessageVisitor& visit,
                     const Progress& progress) {
  return TrafficReader(reader, visit).read(progress);
}

std::uint64_t count_early(const Traffic& traffic) {
  std::uint64_t early = 0;
  for (const StreamTraffic& stream : traffic.streams) {
    for (const Arrival& arrival : stream.arrivals) {
      early += arrival.sender != no_stream && arrival.time < arrival.sent ? 1 : 0;
    }
  }
  return early;
}

void for_each_message(const trace::Reader& reader,
                      const std::function<void(const Message&)>& visit) {
  read_traffic(reader, [&](std::span<const Message> messages) {
    for (const Message& message : messages) visit(message);
  });
}

}  // namespace telltale::analysis::par

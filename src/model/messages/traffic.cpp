#include "model/messages/traffic.hpp"

#include "model/messages/matcher.hpp"
#include "model/messages/process_reader.hpp"
#include "model/shares.hpp"

namespace telltale::model {
namespace {

/// Takes one process after another, and gives what they name by their own numbers the job's.
class Gatherer {
 public:
  Gatherer(const TrafficSource& source, Traffic& traffic, const MessageVisitor& visit)
      : traffic_(traffic), matcher_(source.reader, source.ranks, traffic, visit) {}

  void add(ProcessTraffic& process) {
    number_collectives(process);
    number_communicators(process);
    take_holds(process);
    traffic_.cancelled_sends.insert(traffic_.cancelled_sends.end(), process.cancelled_sends.begin(),
                                    process.cancelled_sends.end());
    matcher_.add(process.process, process.ends, process.sound_until);
  }

  void finish() {
    matcher_.finish();
    traffic_.collectives = static_cast<std::uint32_t>(collectives_.size());
  }

 private:
  void number_collectives(const ProcessTraffic& process) {
    auto key = process.collectives.begin();
    for (const StreamId stream : process.attending) {
      for (Attendance& attendance : traffic_.streams[stream].attendances) {
        const std::uint32_t group = groups_[{key->communicator, key->job_and_signaller}];
        attendance.collective = collectives_[{group, (key++)->number}];
      }
    }
  }

  void number_communicators(ProcessTraffic& process) {
    std::vector<std::uint32_t> numbers(process.communicators.size());
    bool are_the_same = true;
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      numbers[i] = matcher_.communicator(process.communicators.key(i).first);
      are_the_same = are_the_same && numbers[i] == i;
    }
    if (are_the_same) return;
    const auto renumber = [&](Channel& on) { on.communicator = numbers[on.communicator]; };
    for (SendEnd& send : process.ends.sends) renumber(send.channel);
    for (ReceiveEnd& receive : process.ends.receives) renumber(receive.channel);
  }

  void take_holds(ProcessTraffic& process) {
    if (process.holds.empty()) return;
    const auto first = static_cast<std::uint32_t>(traffic_.holds.size());
    for (SendEnd& send : process.ends.sends) send.hold += send.hold != SendEnd::no_hold ? first : 0;
    traffic_.holds.insert(traffic_.holds.end(), process.holds.begin(), process.holds.end());
  }

  Traffic& traffic_;
  Matcher matcher_;
  KeyIndex groups_;       ///< By communicator, job and a signal's root.
  KeyIndex collectives_;  ///< By group and number.
};

}  // namespace

Traffic read_traffic(const trace::Reader& reader, const MessageVisitor& visit,
                     const Progress& progress, Cores cores) {
  const TrafficSource source(reader);
  Traffic traffic;
  traffic.streams.resize(reader.streams().size());
  traffic.contested_ranks = source.ranks.contested();
  Gatherer gatherer(source, traffic, visit);
  const std::vector<ProcessShare> shares = share_by_process(reader);
  cores.share_out(shares.size(), [&](Tasks& tasks) {
    ProcessReader own(source, traffic.streams);
    while (const auto share = tasks.take()) {
      const auto processes = own.read(shares[*share].streams, [&](double done) {
        if (!progress || !tasks.is_first_thread()) return;
        progress((static_cast<double>(*share) + done) / static_cast<double>(shares.size()));
      });
      tasks.in_turn(*share, [&] {
        for (ProcessTraffic& process : processes) gatherer.add(process);
      });
    }
  });
  gatherer.finish();
  return traffic;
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

}  // namespace telltale::model

#include "formats/perfetto/tracks.hpp"

#include <fmt/core.h>

#include <set>

#include "model/threads.hpp"

namespace telltale::exports::perfetto {
namespace {

/// Perfetto loses slices below the 255th level of a track, and an instant needs one too.
constexpr std::size_t max_depth = 254;

/// Perfetto tells processes and threads apart by their ids alone. Those that have none, or share
/// one with another host's, get ids that Linux never gives.
class UniqueIds {
 public:
  std::int32_t claim(std::int64_t id) {
    const bool usable = id > 0 && id <= largest_pid && taken_.insert(id).second;
    return usable ? static_cast<std::int32_t>(id) : ++last_invented;
  }

  static constexpr std::int32_t largest_pid = 1 << 22;
  std::int32_t last_invented = largest_pid;

 private:
  std::set<std::int64_t> taken_;
};

std::string track_name(const trace::Process& process, trace::ProcessId id) {
  if (process.rank) {
    return fmt::format("rank {}{}{}", *process.rank, process.command.empty() ? "" : ": ",
                       process.command);
  }
  return process.command.empty() ? fmt::format("process {}", id) : process.command;
}

}  // namespace

Tracks::Tracks(const trace::Reader& reader, Packets& packets) : packets_(packets) {
  UniqueIds process_ids;
  std::vector<std::int32_t> pids;
  for (const trace::Process& described : reader.processes()) {
    pids.push_back(process_ids.claim(described.pid));
    processes_.push_back(packets.add_track([&](Message& descriptor) {
      Message own(descriptor, track::process);
      own.add_int32(process::pid, pids.back());
      add_text(own, process::name, track_name(described, processes_.size()));
    }));
  }
  UniqueIds thread_ids;
  thread_ids.last_invented = process_ids.last_invented;
  const auto add_thread = [&](trace::StreamId id) {
    const trace::Stream& stream = reader.streams()[id];
    return packets.add_track([&](Message& descriptor) {
      descriptor.add_uint64(track::parent_uuid, processes_[stream.process]);
      Message own(descriptor, track::thread);
      own.add_int32(thread::pid, pids[stream.process]);
      own.add_int32(thread::tid, thread_ids.claim(stream.thread));
      add_text(own, thread::name, stream.name.empty() ? fmt::format("stream {}", id) : stream.name);
    });
  };
  streams_.resize(reader.streams().size());
  for (trace::StreamId id = 0; id < streams_.size(); ++id) {
    if (!reader.streams()[id].observed) streams_[id] = {Lane{add_thread(id)}};
  }
  // What a watcher saw of a thread goes beneath that thread's own events.
  const model::Threads threads(reader);
  for (const model::Thread& thread : threads.all()) {
    Uuid parent = thread.tid == 0 ? processes_[thread.process] : 0;
    for (const trace::StreamId id : thread.streams) {
      if (parent == 0 && !streams_[id].empty()) parent = of_stream(id);
    }
    for (const trace::StreamId id : thread.streams) {
      if (!streams_[id].empty()) continue;
      if (parent == 0) parent = add_thread(id);
      streams_[id] = {Lane{thread.tid == 0 ? parent : add_child(parent, "state")}};
    }
  }
}

Uuid Tracks::add_child(Uuid parent, std::string_view name) {
  return packets_.add_track([&](Message& descriptor) {
    descriptor.add_uint64(track::parent_uuid, parent);
    add_text(descriptor, track::name, name);
  });
}

trace::StreamId Tracks::beneath(trace::StreamId stream, std::string_view name) {
  const auto [entry, is_new] = beneath_.try_emplace({stream, name}, streams_.size());
  if (is_new) streams_.push_back({Lane{add_child(of_stream(stream), name)}});
  return entry->second;
}

Uuid Tracks::add_counter(trace::ProcessId process, const std::string& name,
                         const std::string& unit) {
  constexpr int time_ns = 1;
  constexpr int size_bytes = 3;
  return packets_.add_track([&](Message& descriptor) {
    descriptor.add_uint64(track::parent_uuid, processes_[process]);
    add_text(descriptor, track::name, name);
    // Not a nested writer, which would leave out a message that is empty.
    Buffer encoded;
    Message own(encoded);
    if (unit == "ns" || unit == "bytes") {
      own.add_enum(counter::unit, unit == "ns" ? time_ns : size_bytes);
    } else if (!unit.empty()) {
      add_text(own, counter::unit_name, unit);
    }
    descriptor.add_message(track::counter, encoded.at(0), encoded.size());
  });
}

Uuid Tracks::place_slice(trace::StreamId stream, trace::Time time, trace::Time end) {
  std::vector<Lane>& lanes = streams_[stream];
  bool full = false;
  for (Lane& lane : lanes) {
    end_slices(lane, time);
    full = lane.ends.size() == max_depth;
    if (full || (!lane.ends.empty() && lane.ends.back() < end)) continue;
    lane.ends.push_back(end);
    return lane.uuid;
  }
  const Uuid uuid = add_child(lanes[0].uuid, full ? "deeper spans" : "overlapping spans");
  lanes.push_back({uuid, {end}});
  return uuid;
}

void Tracks::end_slices(Lane& lane, trace::Time time) {
  for (; !lane.ends.empty() && lane.ends.back() <= time; lane.ends.pop_back()) {
    packets_.add_event(lane.ends.back(), lane.uuid, EventType::slice_end);
  }
}

void Tracks::end_all_slices() {
  for (std::vector<Lane>& lanes : streams_) {
    for (Lane& lane : lanes) end_slices(lane, std::numeric_limits<trace::Time>::max());
  }
}

}  // namespace telltale::exports::perfetto

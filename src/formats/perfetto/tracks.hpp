// Declares a track for each process, stream and counter, and keeps each track's slices nested.
#pragma once

#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/perfetto/packets.hpp"
#include "telltale/reader.hpp"

namespace telltale::exports::perfetto {

class Tracks {
 public:
  Tracks(const trace::Reader& reader, Packets& packets);

  [[nodiscard]] Uuid of_process(trace::ProcessId process) const { return processes_[process]; }
  [[nodiscard]] Uuid of_stream(trace::StreamId stream) const { return streams_[stream][0].uuid; }
  Uuid add_counter(trace::ProcessId process, const std::string& name, const std::string& unit);

  /// A track beneath a stream's, for spans that do not nest with its others. It serves as a stream
  /// of its own. `name` must outlive this.
  trace::StreamId beneath(trace::StreamId stream, std::string_view name);

  /// Ends the stream's slices that are over by `time`, and gives the track on which a slice may
  /// begin. One that overlaps another without nesting, or would nest too deeply, goes to a track
  /// beneath the stream's. Call it in order of time and, at one time, for the longest first.
  Uuid place_slice(trace::StreamId stream, trace::Time time, trace::Time end);
  void end_all_slices();

 private:
  struct Lane {
    Uuid uuid = 0;
    std::vector<trace::Time> ends = {};  ///< Of its open slices, outermost first.
  };

  Uuid add_child(Uuid parent, std::string_view name);
  void end_slices(Lane& lane, trace::Time time);

  Packets& packets_;
  std::vector<Uuid> processes_;
  std::vector<std::vector<Lane>> streams_;
  std::map<std::pair<trace::StreamId, std::string_view>, trace::StreamId> beneath_;
};

}  // namespace telltale::exports::perfetto

// Reads all that can be known of a process's traffic without its peers. Any thread may do so.
#pragma once

#include <span>

#include "model/coverage.hpp"
#include "model/key_index.hpp"
#include "model/messages/ends.hpp"
#include "model/messages/ranks.hpp"
#include "model/messages/traffic.hpp"

namespace telltale::model {

/// What makes attendances those of one collective.
struct CollectiveKey {
  std::uint64_t communicator = 0;
  std::uint64_t job_and_signaller = 0;
  std::uint64_t number = 0;
};

/// Its ends name communicators and holds by their places here.
struct ProcessTraffic {
  ProcessId process = 0;
  Ends ends;  ///< Sends are in order of time, and receives of turn.
  SoundUntil sound_until;
  KeyIndex communicators;
  std::vector<Hold> holds;
  std::vector<std::pair<StreamId, Time>> cancelled_sends;
  std::vector<StreamId> attending;         ///< Its streams that have attendances.
  std::vector<CollectiveKey> collectives;  ///< One for each of those attendances, in turn.
};

/// What the readers of one trace have in common.
struct TrafficSource {
  explicit TrafficSource(const trace::Reader& from)
      : reader(from),
        roles(from),
        ranks(from, roles),
        coverage(Coverage(from).about({"par.send", "par.receive"})) {}

  const trace::Reader& reader;
  const Roles roles;
  const Ranks ranks;
  const Coverage coverage;
};

class ProcessReader {
 public:
  /// `streams` has a place for every stream, and this fills in those that it reads.
  ProcessReader(const TrafficSource& source, std::span<StreamTraffic> streams);
  ~ProcessReader();

  /// `streams` are all those of some processes. Gives the ones with any traffic, in order, until
  /// the next call.
  std::span<ProcessTraffic> read(std::vector<StreamId> streams, const Progress& progress);

 private:
  class Scan;
  std::unique_ptr<Scan> scan_;
};

}  // namespace telltale::model

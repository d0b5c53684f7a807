// The global definitions of an archive being written. They are gathered as events use them.
#pragma once

#include <map>
#include <set>

#include "formats/otf2/library.hpp"
#include "model/messages/ranks.hpp"

namespace telltale::exports::otf2 {

using model::Rank;
using model::Role;

/// A stream's location has its id. After those come empty ones, for processes with no stream and
/// for ranks that the trace mentions and does not hold, since OTF2 wants every rank to have one.
class Catalogue {
 public:
  Catalogue(const trace::Reader& reader, const model::Roles& roles, std::string path);

  /// `nobody` for a process outside the first job, or one whose rank is unknown or in dispute.
  [[nodiscard]] Rank rank_of(trace::ProcessId process) const { return ranks_[process]; }
  OTF2_RegionRef region(trace::TypeId type, Role role, std::string_view name);
  /// Notes that the two ranks are members.
  OTF2_CommRef communicator(std::uint64_t id, Rank own, Rank other);
  void set_events(trace::StreamId stream, std::uint64_t count) {
    locations_[stream].events = count;
  }

  /// After the last event. Returns how many locations there are.
  std::size_t complete();
  void write(OTF2_GlobalDefWriter* writer, trace::Time start);

 private:
  struct Location {
    OTF2_LocationGroupRef process;
    std::string name;
    std::uint64_t events = 0;
  };
  struct Process {
    std::string name;
    std::string host;
  };

  OTF2_StringRef string(std::string_view text);
  void check(OTF2_ErrorCode code) const { import::otf2::require(code, path_); }
  void write_system();
  void write_regions();
  void write_communicators();

  const trace::Reader& reader_;
  std::string path_;
  std::vector<Rank> ranks_;
  std::vector<Process> processes_;
  std::vector<Location> locations_;
  std::vector<std::uint64_t> rank_locations_;
  OTF2_GlobalDefWriter* writer_ = nullptr;  ///< Strings are written as they are first needed.
  std::map<std::string, OTF2_StringRef, std::less<>> strings_;
  std::map<std::pair<std::string_view, std::string>, std::pair<OTF2_RegionRef, Role>> regions_;
  std::map<std::uint64_t, std::pair<OTF2_CommRef, std::set<Rank>>> communicators_;
};

}  // namespace telltale::exports::otf2

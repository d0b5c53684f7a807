// An archive's global definitions, as far as its events need them. A reference to something that
// was never defined gives an empty definition.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "formats/otf2/library.hpp"
#include "telltale/model.hpp"

namespace telltale::import::otf2 {

template <class Map>
const typename Map::mapped_type& defined(const Map& map, typename Map::key_type key) {
  static const typename Map::mapped_type empty{};
  const auto found = map.find(key);
  return found == map.end() ? empty : found->second;
}

struct Definitions {
  struct Region {
    OTF2_StringRef name = OTF2_UNDEFINED_STRING;
    OTF2_StringRef description = OTF2_UNDEFINED_STRING;
    OTF2_RegionRole role = OTF2_REGION_ROLE_UNKNOWN;
    OTF2_Paradigm paradigm = OTF2_PARADIGM_UNKNOWN;
  };
  struct CallingContext {
    OTF2_RegionRef region = OTF2_UNDEFINED_REGION;
    OTF2_CallingContextRef parent = OTF2_UNDEFINED_CALLING_CONTEXT;
  };
  struct Location {
    OTF2_StringRef name = OTF2_UNDEFINED_STRING;
    OTF2_LocationGroupRef process = OTF2_UNDEFINED_LOCATION_GROUP;
    std::uint64_t events = 0;
  };
  struct Process {
    OTF2_StringRef name = OTF2_UNDEFINED_STRING;
    OTF2_SystemTreeNodeRef node = OTF2_UNDEFINED_SYSTEM_TREE_NODE;
    bool is_device = false;
    std::optional<std::int32_t> rank = {};
    std::vector<OTF2_LocationRef> locations = {};
  };
  struct Group {
    OTF2_GroupType type = OTF2_GROUP_TYPE_UNKNOWN;
    OTF2_Paradigm paradigm = OTF2_PARADIGM_UNKNOWN;
    bool global = false;  ///< Events give ranks of the whole job.
    std::vector<std::uint64_t> members = {};
  };
  struct Communicator {
    OTF2_GroupRef group = OTF2_UNDEFINED_GROUP;
    OTF2_GroupRef other_group = OTF2_UNDEFINED_GROUP;  ///< Of an inter-communicator.
  };
  struct MetricMember {
    OTF2_StringRef name = OTF2_UNDEFINED_STRING;
    OTF2_StringRef unit = OTF2_UNDEFINED_STRING;
    OTF2_Base base = OTF2_BASE_DECIMAL;
    std::int64_t exponent = 0;  ///< A value times `base` to this power is in `unit`.
  };

  /// Also gives each process its locations and its rank.
  void read(OTF2_Reader* reader, std::string_view file);

  [[nodiscard]] std::string_view text(OTF2_StringRef string) const;
  /// To the nearest nanosecond since the archive's start.
  [[nodiscard]] trace::Time time(OTF2_TimeStamp ticks) const;
  /// The rank of the location's process, or -1.
  [[nodiscard]] std::int32_t rank_at(OTF2_LocationRef location) const;

  std::uint64_t ticks_per_second = 0;
  std::uint64_t first_tick = 0;
  std::unordered_map<OTF2_StringRef, std::string> strings;
  std::unordered_map<OTF2_RegionRef, Region> regions;
  std::map<OTF2_LocationRef, Location> locations;
  std::map<OTF2_LocationGroupRef, Process> processes;
  std::unordered_map<OTF2_SystemTreeNodeRef, OTF2_StringRef> node_names;
  std::unordered_map<OTF2_GroupRef, Group> groups;
  /// Each paradigm's locations by rank. They are defined as a group, whose reference EZTrace then
  /// uses again for another.
  std::map<OTF2_Paradigm, std::vector<OTF2_LocationRef>> worlds;
  std::unordered_map<OTF2_CallingContextRef, CallingContext> calling_contexts;
  std::unordered_map<OTF2_InterruptGeneratorRef, OTF2_StringRef> generator_names;
  std::unordered_map<OTF2_CommRef, Communicator> communicators;
  std::unordered_map<OTF2_MetricMemberRef, MetricMember> metric_members;
  std::unordered_map<OTF2_MetricRef, std::vector<OTF2_MetricMemberRef>> metrics;

 private:
  void place_processes();
};

}  // namespace telltale::import::otf2

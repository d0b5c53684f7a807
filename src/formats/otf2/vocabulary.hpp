// What an archive's references become in a trace. Each is worked out when it is first used.
#pragma once

#include <span>

#include "formats/otf2/activity.hpp"
#include "formats/otf2/definitions.hpp"
#include "telltale/writer.hpp"

namespace telltale::import::otf2 {

class Vocabulary {
 public:
  using Type = trace::Writer::Type;

  struct Region {
    Activity activity = Activity::work;
    std::uint32_t name = 0;
    bool joins_all = false;  ///< It starts or ends MPI, for which ranks wait for each other.
  };
  struct Group {
    bool self = false;
    bool global = true;                    ///< Ranks in events need no translating.
    std::vector<std::int32_t> ranks = {};  ///< Of the whole job.

    [[nodiscard]] std::int32_t rank(std::uint32_t member, std::int32_t own) const {
      if (self) return own;
      if (global) return member <= INT32_MAX ? static_cast<std::int32_t>(member) : -1;
      return member < ranks.size() ? ranks[member] : -1;
    }
  };

  /// A counter with a field for each of some of a metric's values.
  struct Counter {
    Type type = {};
    std::size_t first = 0;  ///< Among the metric's values.
    std::vector<const Definitions::MetricMember*> members = {};
  };

  Vocabulary(const Definitions& definitions, trace::Writer& writer);

  const Region& region(OTF2_RegionRef reference);
  /// The group whose members are meant by the ranks that `own` gives on this communicator.
  const Group& peers(OTF2_CommRef communicator, std::int32_t own);
  [[nodiscard]] bool is_inter(OTF2_CommRef communicator) const;
  /// More than one if the metric has more values than an event has fields.
  const std::vector<Counter>& counters(OTF2_MetricRef reference, std::span<const OTF2_Type> types);
  std::uint32_t stack(OTF2_CallingContextRef context);
  /// The type of a record that is kept as it is. `layout` is a literal, with the record's name and
  /// then its fields' names.
  Type plain_record(const char* layout, std::span<const trace::FieldType> types);

  const Type program, measurement, flush, sample;

 private:
  const Group& group(OTF2_GroupRef reference);

  const Definitions& definitions_;
  trace::Writer& writer_;
  Activities activities_;
  std::unordered_map<OTF2_RegionRef, Region> regions_;
  std::unordered_map<OTF2_GroupRef, Group> groups_;
  std::map<std::pair<OTF2_MetricRef, std::string>, std::vector<Counter>> metrics_;
  std::unordered_map<OTF2_CallingContextRef, std::uint32_t> stacks_;
  std::unordered_map<const char*, Type> plain_records_;
};

}  // namespace telltale::import::otf2

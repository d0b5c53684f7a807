#include "formats/otf2/vocabulary.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "telltale/definition.hpp"
#include "telltale/par.h"

namespace telltale::import::otf2 {
namespace {

template <class Map>
const typename Map::mapped_type& defined(const Map& map, typename Map::key_type key) {
  static const typename Map::mapped_type empty{};
  const auto found = map.find(key);
  return found == map.end() ? empty : found->second;
}

trace::EventType instant(const char* name, const char* description, trace::Field field) {
  return {.name = name, .fields = {std::move(field)}, .description = description};
}

}  // namespace

Vocabulary::Vocabulary(const Definitions& definitions, trace::Writer& writer)
    : task(writer.define(trace::event_type(telltale_par_task_type))),
      idle(writer.define(trace::event_type(telltale_par_idle_type))),
      overhead(writer.define(trace::event_type(telltale_par_overhead_type))),
      untraced(writer.define(trace::event_type(telltale_par_untraced_type))),
      program_region(writer.define(trace::event_type(telltale_par_region_type))),
      call(writer.define(trace::event_type(telltale_par_call_type))),
      send(writer.define(trace::event_type(telltale_par_send_type))),
      receive(writer.define(trace::event_type(telltale_par_receive_type))),
      collective(writer.define(trace::event_type(telltale_par_collective_type))),
      program(writer.define(
          instant("otf2.program", "The program began", {"name", trace::FieldType::symbol}))),
      measurement(writer.define(instant("otf2.measurement", "Recording was switched",
                                        {"enabled", trace::FieldType::boolean}))),
      flush(writer.define(instant("otf2.flush", "The recorder stopped to write its buffer",
                                  {"duration", trace::FieldType::i64, "ns"}))),
      definitions_(definitions),
      writer_(writer) {}

const Vocabulary::Region& Vocabulary::region(OTF2_RegionRef reference) {
  const auto [entry, is_new] = regions_.try_emplace(reference);
  if (!is_new) return entry->second;
  const Definitions::Region& given = defined(definitions_.regions, reference);
  const std::string_view name = definitions_.text(given.name);
  const bool communicates = given.paradigm == OTF2_PARADIGM_MPI ||
                            given.paradigm == OTF2_PARADIGM_SHMEM || name.starts_with("MPI_");
  // The export describes each region by the type of its spans.
  const std::map<std::string_view, Type> exported{{"par.task", task},
                                                  {"par.idle", idle},
                                                  {"par.overhead", overhead},
                                                  {"par.untraced", untraced}};
  const auto known = exported.find(definitions_.text(given.description));
  return entry->second = {
             known != exported.end() ? known->second : (communicates ? call : program_region),
             writer_.symbol(name.empty() ? fmt::format("region {}", reference) : std::string(name)),
             name == "MPI_Init" || name == "MPI_Init_thread" || name == "MPI_Finalize"};
}

const Vocabulary::Group& Vocabulary::group(OTF2_GroupRef reference) {
  const auto [entry, is_new] = groups_.try_emplace(reference);
  Group& made = entry->second;
  if (!is_new) return made;
  const Definitions::Group& given = defined(definitions_.groups, reference);
  made.self = given.type == OTF2_GROUP_TYPE_COMM_SELF;
  made.global = given.global || given.members.empty();
  const auto world = std::ranges::find_if(definitions_.groups, [&](const auto& other) {
    return other.second.type == OTF2_GROUP_TYPE_COMM_LOCATIONS &&
           other.second.paradigm == given.paradigm;
  });
  // A communicator's members are places in the list of its paradigm's locations.
  const bool indirect =
      given.type == OTF2_GROUP_TYPE_COMM_GROUP && world != definitions_.groups.end();
  for (const std::uint64_t member : given.members) {
    if (indirect && member >= world->second.members.size()) {
      made.ranks.push_back(-1);
    } else {
      made.ranks.push_back(definitions_.rank_at(indirect ? world->second.members[member] : member));
    }
  }
  return made;
}

bool Vocabulary::is_inter(OTF2_CommRef communicator) const {
  return defined(definitions_.communicators, communicator).other_group != OTF2_UNDEFINED_GROUP;
}

const Vocabulary::Group& Vocabulary::peers(OTF2_CommRef communicator, std::int32_t own) {
  const Definitions::Communicator& given = defined(definitions_.communicators, communicator);
  const Group& first = group(given.group);
  const bool remote = is_inter(communicator) && std::ranges::count(first.ranks, own) != 0;
  return remote ? group(given.other_group) : first;
}

Vocabulary::Type Vocabulary::metric(OTF2_MetricRef reference, std::span<const OTF2_Type> types) {
  const auto [entry, is_new] = metrics_.try_emplace({reference, {types.begin(), types.end()}});
  if (!is_new) return entry->second;
  trace::EventType type{
      .name = "otf2.metric", .shape = trace::Shape::counter, .description = "Counters' values"};
  const std::vector<OTF2_MetricMemberRef>& members = defined(definitions_.metrics, reference);
  for (std::size_t i = 0; i < types.size(); ++i) {
    const Definitions::MetricMember& member =
        defined(definitions_.metric_members,
                i < members.size() ? members[i] : OTF2_UNDEFINED_METRIC_MEMBER);
    std::string name(definitions_.text(member.name));
    while (name.empty() || type.find_field(name)) name += fmt::format("value{}", i);
    const auto integer =
        types[i] == OTF2_TYPE_INT64 ? trace::FieldType::i64 : trace::FieldType::u64;
    type.fields.push_back({name, types[i] == OTF2_TYPE_DOUBLE ? trace::FieldType::f64 : integer,
                           std::string(definitions_.text(member.unit))});
  }
  return entry->second = writer_.define(type);
}

}  // namespace telltale::import::otf2

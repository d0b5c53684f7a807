#include "formats/otf2/definitions.hpp"

#include <fmt/core.h>

#include <memory>

#include "formats/common/output.hpp"

namespace telltale::import::otf2 {
namespace {

Definitions& held(void* data) { return *static_cast<Definitions*>(data); }

void listen_for_system(OTF2_GlobalDefReaderCallbacks* callbacks) {
  OTF2_GlobalDefReaderCallbacks_SetClockPropertiesCallback(
      callbacks, [](void* data, std::uint64_t resolution, std::uint64_t offset, auto, auto) {
        held(data).ticks_per_second = resolution;
        held(data).first_tick = offset;
        return OTF2_CALLBACK_SUCCESS;
      });
  OTF2_GlobalDefReaderCallbacks_SetSystemTreeNodeCallback(
      callbacks, [](void* data, auto self, auto name, auto, auto) {
        held(data).node_names[self] = name;
        return OTF2_CALLBACK_SUCCESS;
      });
  OTF2_GlobalDefReaderCallbacks_SetLocationGroupCallback(
      callbacks, [](void* data, auto self, auto name, auto type, auto node, auto) {
        held(data).processes[self] = {name, node, type == OTF2_LOCATION_GROUP_TYPE_ACCELERATOR};
        return OTF2_CALLBACK_SUCCESS;
      });
  OTF2_GlobalDefReaderCallbacks_SetLocationCallback(
      callbacks, [](void* data, auto self, auto name, auto, auto events, auto process) {
        held(data).locations[self] = {name, process, events};
        return OTF2_CALLBACK_SUCCESS;
      });
}

void listen_for_communicators(OTF2_GlobalDefReaderCallbacks* callbacks) {
  OTF2_GlobalDefReaderCallbacks_SetGroupCallback(callbacks, [](void* data, auto self, auto,
                                                               auto type, auto paradigm, auto flags,
                                                               auto size, auto members) {
    const Definitions::Group group{type, paradigm, (flags & OTF2_GROUP_FLAG_GLOBAL_MEMBERS) != 0,
                                   std::vector(members, members + size)};
    if (type == OTF2_GROUP_TYPE_COMM_LOCATIONS) {
      held(data).worlds.try_emplace(paradigm, group.members);
      held(data).groups.try_emplace(self, group);
    } else {
      held(data).groups[self] = group;
    }
    return OTF2_CALLBACK_SUCCESS;
  });
  OTF2_GlobalDefReaderCallbacks_SetCommCallback(
      callbacks, [](void* data, auto self, auto, auto group, auto, auto) {
        held(data).communicators[self] = {group};
        return OTF2_CALLBACK_SUCCESS;
      });
  OTF2_GlobalDefReaderCallbacks_SetInterCommCallback(
      callbacks, [](void* data, auto self, auto, auto group, auto other_group, auto, auto) {
        held(data).communicators[self] = {group, other_group};
        return OTF2_CALLBACK_SUCCESS;
      });
}

void listen_for_names(OTF2_GlobalDefReaderCallbacks* callbacks) {
  OTF2_GlobalDefReaderCallbacks_SetStringCallback(callbacks, [](void* data, auto self, auto text) {
    held(data).strings[self] = text;
    return OTF2_CALLBACK_SUCCESS;
  });
  OTF2_GlobalDefReaderCallbacks_SetRegionCallback(
      callbacks, [](void* data, auto self, auto name, auto, auto description, auto role,
                    auto paradigm, auto, auto, auto, auto) {
        held(data).regions[self] = {name, description, role, paradigm};
        return OTF2_CALLBACK_SUCCESS;
      });
  OTF2_GlobalDefReaderCallbacks_SetCallingContextCallback(
      callbacks, [](void* data, auto self, auto region, auto, auto parent) {
        held(data).calling_contexts[self] = {region, parent};
        return OTF2_CALLBACK_SUCCESS;
      });
  OTF2_GlobalDefReaderCallbacks_SetInterruptGeneratorCallback(
      callbacks, [](void* data, auto self, auto name, auto, auto, auto, auto) {
        held(data).generator_names[self] = name;
        return OTF2_CALLBACK_SUCCESS;
      });
  OTF2_GlobalDefReaderCallbacks_SetMetricMemberCallback(
      callbacks, [](void* data, auto self, auto name, auto, auto, auto, auto, auto base,
                    auto exponent, auto unit) {
        held(data).metric_members[self] = {name, unit, base, exponent};
        return OTF2_CALLBACK_SUCCESS;
      });
  OTF2_GlobalDefReaderCallbacks_SetMetricClassCallback(
      callbacks, [](void* data, auto self, auto size, auto members, auto, auto) {
        held(data).metrics[self].assign(members, members + size);
        return OTF2_CALLBACK_SUCCESS;
      });
  OTF2_GlobalDefReaderCallbacks_SetMetricInstanceCallback(
      callbacks, [](void* data, auto self, auto metric_class, auto, auto, auto) {
        held(data).metrics[self] = held(data).metrics[metric_class];
        return OTF2_CALLBACK_SUCCESS;
      });
}

}  // namespace

void Definitions::read(OTF2_Reader* reader, std::string_view file) {
  const std::unique_ptr<OTF2_GlobalDefReaderCallbacks, void (*)(OTF2_GlobalDefReaderCallbacks*)>
      callbacks(OTF2_GlobalDefReaderCallbacks_New(), OTF2_GlobalDefReaderCallbacks_Delete);
  listen_for_system(callbacks.get());
  listen_for_communicators(callbacks.get());
  listen_for_names(callbacks.get());
  OTF2_GlobalDefReader* source = OTF2_Reader_GetGlobalDefReader(reader);
  require(source != nullptr, file);
  require(OTF2_Reader_RegisterGlobalDefCallbacks(reader, source, callbacks.get(), this), file);
  std::uint64_t promised = 0;
  std::uint64_t count = 0;
  require(OTF2_Reader_GetNumberOfGlobalDefinitions(reader, &promised), file);
  require(OTF2_Reader_ReadGlobalDefinitions(reader, source, promised, &count), file);
  require(OTF2_Reader_CloseGlobalDefReader(reader, source), file);
  if (count < promised) {
    throw trace::Error(
        fmt::format("{}: only {} of its {} definitions are there", file, count, promised));
  }
  if (ticks_per_second == 0) throw trace::Error(fmt::format("{}: it has no clock rate", file));
  place_processes();
}

void Definitions::place_processes() {
  for (const auto& [id, location] : locations) processes[location.process].locations.push_back(id);
  if (const auto world = worlds.find(OTF2_PARADIGM_MPI); world != worlds.end()) {
    for (std::size_t rank = 0; rank < world->second.size(); ++rank) {
      const auto location = locations.find(world->second[rank]);
      if (location == locations.end()) continue;
      std::optional<std::int32_t>& own = processes[location->second.process].rank;
      own = own.value_or(static_cast<std::int32_t>(rank));
    }
    return;
  }
  for (std::int32_t rank = 0; auto& [id, process] : processes) {
    if (!process.is_device) process.rank = rank++;
  }
}

std::string_view Definitions::text(OTF2_StringRef string) const {
  const auto found = strings.find(string);
  return found == strings.end() ? std::string_view() : found->second;
}

trace::Time Definitions::time(OTF2_TimeStamp ticks) const {
  constexpr std::uint64_t second = 1'000'000'000;
  const bool before = ticks < first_tick;
  const std::uint64_t distance = before ? first_tick - ticks : ticks - first_tick;
  const __uint128_t nanoseconds =
      (__uint128_t{distance} * second + ticks_per_second / 2) / ticks_per_second;
  const auto time = static_cast<trace::Time>(std::min<__uint128_t>(nanoseconds, max_time));
  return before ? -time : time;
}

std::int32_t Definitions::rank_at(OTF2_LocationRef location) const {
  const auto found = locations.find(location);
  return found == locations.end() ? -1 : processes.at(found->second.process).rank.value_or(-1);
}

}  // namespace telltale::import::otf2

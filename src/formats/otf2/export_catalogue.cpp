#include "formats/otf2/export_catalogue.hpp"

#include <fmt/core.h>

namespace telltale::exports::otf2 {
namespace {

using model::nobody;

/// Each costs two files.
constexpr std::size_t max_absent_ranks = 100'000;

OTF2_RegionRole region_role(Role role) {
  if (role == Role::task) return OTF2_REGION_ROLE_TASK;
  if (role == Role::collective) return OTF2_REGION_ROLE_COLL_OTHER;
  return role == Role::span || role == Role::call ? OTF2_REGION_ROLE_FUNCTION
                                                  : OTF2_REGION_ROLE_ARTIFICIAL;
}

}  // namespace

Catalogue::Catalogue(const trace::Reader& reader, const model::Roles& roles, std::string path)
    : reader_(reader), path_(std::move(path)) {
  const model::Ranks ranks(reader, roles);
  std::optional<std::uint32_t> job;
  for (trace::ProcessId id = 0; id < reader.processes().size(); ++id) {
    if (ranks.addressable(id) && !job) job = ranks.job(id);
    ranks_.push_back(ranks.addressable(id) && ranks.job(id) == job ? ranks.of(id) : nobody);
    const trace::Process& process = reader.processes()[id];
    processes_.push_back(
        {ranks_.back() != nobody ? fmt::format("MPI Rank {}", ranks_.back()) : process.command,
         process.host});
  }
  for (const trace::Stream& stream : reader.streams())
    locations_.push_back({stream.process, stream.name});
}

OTF2_RegionRef Catalogue::region(trace::TypeId type, Role role, std::string_view name) {
  const std::string& type_name = reader_.types()[type].name;
  return regions_
      .try_emplace({type_name, name.empty() ? type_name : std::string(name)}, regions_.size(), role)
      .first->second.first;
}

OTF2_CommRef Catalogue::communicator(std::uint64_t id, Rank own, Rank other) {
  const auto next = static_cast<OTF2_CommRef>(communicators_.size());
  auto& [reference, members] = communicators_.try_emplace(id, next, std::set<Rank>()).first->second;
  members.insert({own, other});
  return reference;
}

std::size_t Catalogue::complete() {
  Rank last = nobody;
  for (const Rank rank : ranks_) last = std::max(last, rank);
  for (const auto& [id, communicator] : communicators_)
    last = std::max(last, *communicator.second.rbegin());
  const auto count = static_cast<std::size_t>(std::int64_t{last} + 1);
  if (count > ranks_.size() + max_absent_ranks) {
    throw trace::Error(fmt::format(
        "{}: OTF2 needs every rank up to {}, and more than {} of them are not in the trace", path_,
        last, max_absent_ranks));
  }
  std::vector<std::optional<OTF2_LocationRef>> firsts(processes_.size());
  for (std::size_t id = locations_.size(); id-- > 0;) firsts[locations_[id].process] = id;
  const auto add_location = [&](std::size_t process) {
    locations_.push_back({static_cast<OTF2_LocationGroupRef>(process), "no events"});
    return locations_.size() - 1;
  };
  rank_locations_.assign(count, OTF2_UNDEFINED_LOCATION);
  for (std::size_t process = 0; process < ranks_.size(); ++process) {
    const OTF2_LocationRef first = firsts[process] ? *firsts[process] : add_location(process);
    if (ranks_[process] != nobody) rank_locations_[ranks_[process]] = first;
  }
  for (std::size_t rank = 0; rank < count; ++rank) {
    if (rank_locations_[rank] != OTF2_UNDEFINED_LOCATION) continue;
    rank_locations_[rank] = add_location(processes_.size());
    processes_.push_back({fmt::format("MPI Rank {}", rank), ""});
  }
  return locations_.size();
}

OTF2_StringRef Catalogue::string(std::string_view text) {
  constexpr std::size_t longest = 65'536;  // A definition must fit in a chunk.
  const auto [entry, is_new] = strings_.emplace(text.substr(0, longest), strings_.size());
  if (is_new) check(OTF2_GlobalDefWriter_WriteString(writer_, entry->second, entry->first.c_str()));
  return entry->second;
}

void Catalogue::write(OTF2_GlobalDefWriter* writer, trace::Time start) {
  writer_ = writer;
  const auto length = static_cast<std::uint64_t>(model::bounded(reader_.totals().end) - start);
  check(OTF2_GlobalDefWriter_WriteClockProperties(writer, 1'000'000'000, 0, length,
                                                  OTF2_UNDEFINED_TIMESTAMP));
  string("");
  write_system();
  write_regions();
  if (!rank_locations_.empty()) write_communicators();
}

void Catalogue::write_system() {
  check(OTF2_GlobalDefWriter_WriteSystemTreeNode(writer_, 0, string("job"), string("machine"),
                                                 OTF2_UNDEFINED_SYSTEM_TREE_NODE));
  std::map<std::string_view, OTF2_SystemTreeNodeRef> nodes;
  for (const Process& process : processes_) {
    const auto [node, is_new] = nodes.emplace(process.host, nodes.size() + 1);
    if (is_new)
      check(OTF2_GlobalDefWriter_WriteSystemTreeNode(writer_, node->second, string(process.host),
                                                     string("node"), 0));
  }
  for (OTF2_LocationGroupRef id = 0; const Process& process : processes_) {
    check(OTF2_GlobalDefWriter_WriteLocationGroup(
        writer_, id++, string(process.name), OTF2_LOCATION_GROUP_TYPE_PROCESS, nodes[process.host],
        OTF2_UNDEFINED_LOCATION_GROUP));
  }
  for (OTF2_LocationRef id = 0; const Location& location : locations_) {
    check(OTF2_GlobalDefWriter_WriteLocation(writer_, id++, string(location.name),
                                             OTF2_LOCATION_TYPE_CPU_THREAD, location.events,
                                             location.process));
  }
}

// Readers want each kind of definition in the order of its references.

void Catalogue::write_regions() {
  std::vector<const decltype(regions_)::value_type*> in_order(regions_.size());
  for (const auto& region : regions_) in_order[region.second.first] = &region;
  for (const auto* region : in_order) {
    const auto [reference, role] = region->second;
    const OTF2_StringRef name = string(region->first.second);
    const bool communicates = role == Role::call || role == Role::collective;
    check(OTF2_GlobalDefWriter_WriteRegion(writer_, reference, name, name,
                                           string(region->first.first), region_role(role),
                                           communicates ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_USER,
                                           OTF2_REGION_FLAG_NONE, OTF2_UNDEFINED_STRING, 0, 0));
  }
}

void Catalogue::write_communicators() {
  const auto group = [&](OTF2_GroupRef id, OTF2_GroupType type, OTF2_GroupFlag flags,
                         const std::vector<std::uint64_t>& members) {
    check(OTF2_GlobalDefWriter_WriteGroup(writer_, id, string(""), type, OTF2_PARADIGM_MPI, flags,
                                          static_cast<std::uint32_t>(members.size()),
                                          members.data()));
  };
  group(0, OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_GROUP_FLAG_NONE, rank_locations_);
  std::vector<const decltype(communicators_)::value_type*> in_order(communicators_.size());
  for (const auto& communicator : communicators_)
    in_order[communicator.second.first] = &communicator;
  for (const auto* communicator : in_order) {
    const auto& [reference, members] = communicator->second;
    const bool everyone = members.size() == rank_locations_.size();
    group(reference + 1, OTF2_GROUP_TYPE_COMM_GROUP,
          everyone ? OTF2_GROUP_FLAG_NONE : OTF2_GROUP_FLAG_GLOBAL_MEMBERS,
          {members.begin(), members.end()});
    check(OTF2_GlobalDefWriter_WriteComm(
        writer_, reference, string(fmt::format("communicator {}", communicator->first)),
        reference + 1, OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE));
  }
}

}  // namespace telltale::exports::otf2

#include "model/messages/ranks.hpp"

#include <map>

namespace telltale::model {
namespace {

using Claims = std::vector<std::vector<ProcessId>>;

/// A rank's launcher and its children inherit its number, but do not communicate.
void drop_silent_rivals(const trace::Reader& reader, const Roles& roles, Claims& claims) {
  std::vector<bool> silent(reader.processes().size());
  for (const std::vector<ProcessId>& rivals : claims) {
    for (const ProcessId process : rivals) silent[process] = rivals.size() > 1;
  }
  std::vector<StreamId> streams;
  for (StreamId stream = 0; stream < reader.streams().size(); ++stream) {
    if (silent[reader.streams()[stream].process]) streams.push_back(stream);
  }
  trace::BatchCursor cursor = reader.batches({.types = roles.par_types(),
                                              .streams = std::move(streams),
                                              .fields = 0,
                                              .times = false,
                                              .sequences = false});
  while (const trace::Batch* batch = cursor.next()) silent[batch->process] = false;
  for (std::vector<ProcessId>& rivals : claims) {
    std::erase_if(rivals, [&](ProcessId process) { return silent[process]; });
  }
}

}  // namespace

Ranks::Ranks(const trace::Reader& reader, const Roles& roles) {
  std::map<std::pair<trace::RunId, std::string>, std::uint32_t> jobs;
  Claims claims;
  for (const trace::Process& process : reader.processes()) {
    const auto named = process.properties.find("job");
    const std::string name = named == process.properties.end() ? "" : named->second;
    const std::uint32_t job = jobs.try_emplace({process.run, name}, jobs.size()).first->second;
    const Member member{as_rank(process.rank), job};
    if (member.rank != nobody) {
      const std::uint32_t index = index_[{member.job, static_cast<std::uint32_t>(member.rank)}];
      claims.resize(index_.size());
      claims[index].push_back(static_cast<ProcessId>(members_.size()));
    }
    members_.push_back(member);
  }
  drop_silent_rivals(reader, roles, claims);
  for (const std::vector<ProcessId>& rivals : claims) {
    holders_.push_back(rivals.size() == 1 ? rivals.front() : absent);
    if (rivals.size() == 1) members_[rivals.front()].addressable = true;
    if (rivals.size() > 1) contested_.push_back(of(rivals.front()));
  }
  std::ranges::sort(contested_);
}

}  // namespace telltale::model

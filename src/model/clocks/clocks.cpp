#include "model/clocks/clocks.hpp"

#include <map>
#include <set>
#include <string_view>
#include <utility>

namespace telltale::model {

Clocks::Clocks(const trace::Reader& reader) {
  std::map<std::pair<trace::RunId, std::string_view>, ClockId> by_boot;
  for (const trace::Process& process : reader.processes()) {
    auto id = static_cast<ClockId>(clocks_.size());
    if (!process.boot.empty()) {
      id = by_boot.try_emplace({process.run, process.boot}, id).first->second;
    }
    if (id == clocks_.size()) clocks_.push_back({process.run, time_limit});
    Clock& clock = clocks_[id];
    clock.start = std::min(clock.start, bounded(process.start));
    const Rank rank = as_rank(process.rank);
    if (rank != nobody && (clock.rank == nobody || rank < clock.rank)) clock.rank = rank;
    by_process_.push_back(id);
  }
  for (const trace::Stream& stream : reader.streams()) {
    clocks_[by_process_[stream.process]].streams.push_back(
        static_cast<StreamId>(by_stream_.size()));
    by_stream_.push_back(by_process_[stream.process]);
  }
}

bool Clocks::may_disagree() const {
  std::set<trace::RunId> runs;
  return std::ranges::any_of(clocks_, [&](const Clock& clock) {
    return clock.rank != nobody && !runs.insert(clock.run).second;
  });
}

}  // namespace telltale::model

#include "model/shares.hpp"

#include <algorithm>

namespace telltale::model {
namespace {

/// Enough events to pay for starting a scan, unless that would make too few shares.
std::uint64_t share_size(const trace::Reader& reader) {
  constexpr std::uint64_t worth_a_scan = 1 << 16;
  constexpr std::uint64_t enough_shares = 64;
  return std::min(worth_a_scan, reader.totals().events / enough_shares + 1);
}

}  // namespace

std::vector<ProcessShare> share_by_process(const trace::Reader& reader) {
  std::vector<std::vector<trace::StreamId>> streams_of(reader.processes().size());
  for (trace::StreamId id = 0; id < reader.streams().size(); ++id) {
    streams_of[reader.streams()[id].process].push_back(id);
  }
  const std::uint64_t size = share_size(reader);
  std::vector<ProcessShare> shares;
  std::uint64_t events = size;
  for (trace::ProcessId id = 0; id < streams_of.size(); ++id) {
    if (events >= size) {
      shares.push_back({.first = id});
      events = 0;
    }
    shares.back().end = id + 1;
    for (const trace::StreamId stream : streams_of[id]) {
      shares.back().streams.push_back(stream);
      events += reader.streams()[stream].events;
    }
  }
  return shares;
}

std::vector<std::vector<trace::StreamId>> share_by_stream(const trace::Reader& reader) {
  const std::uint64_t size = share_size(reader);
  std::vector<std::vector<trace::StreamId>> shares;
  std::uint64_t events = size;
  for (trace::StreamId id = 0; id < reader.streams().size(); ++id) {
    if (events >= size) {
      shares.emplace_back();
      events = 0;
    }
    shares.back().push_back(id);
    events += reader.streams()[id].events;
  }
  return shares;
}

}  // namespace telltale::model

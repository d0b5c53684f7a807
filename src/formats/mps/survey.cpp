#include "formats/mps/survey.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

namespace telltale::import::mps {
namespace {

/// The latest timestamps of two events between which the collector works without a break.
struct Work {
  const Definition* begin;
  const Definition* end;
  std::uint64_t began = 0;
  std::uint64_t ended = 0;
};

}  // namespace

Survey survey(Log& log, const Table& table, Form form) {
  const Definition* const sync = &table.find("EventClockSync");
  const Definition* const init = &table.find("EventInit");
  Survey result{.first_ticks = UINT64_MAX, .rate = {}};
  double clocks_per_second = 1e6;  // As POSIX requires.
  std::vector<Sync> syncs;
  std::array<Work, 3> works{{{&table.find("ArenaPollBegin"), &table.find("ArenaPollEnd")},
                             {&table.find("TraceFlipBegin"), &table.find("TraceFlipEnd")},
                             {&table.find("TraceReclaim"), &table.find("TraceDestroy")}}};
  std::uint64_t count = 0;
  std::uint64_t previous = 0;
  std::uint64_t descents = 0;
  bool enough = false;
  const auto look_at = [&](const Record& record) {
    const std::uint64_t ticks = record.ticks();
    result.first_ticks = std::min(result.first_ticks, ticks);
    if (ticks < std::exchange(previous, ticks)) ++descents;
    if (!syncs.empty() && ticks < syncs.back().ticks) result.out_of_batch = true;
    if (record.definition == init) clocks_per_second = static_cast<double>(record["clocksPerSec"]);
    if (record.definition == sync) syncs.push_back({ticks, record["clock"]});
    for (Work& work : works) {
      if (record.definition == work.begin) work.began = std::max(work.began, ticks);
      if (record.definition == work.end) work.ended = std::max(work.ended, ticks);
      if (record.definition == sync && work.began > work.ended) {
        std::optional<std::uint64_t>& since = syncs.back().collecting_since;
        since = std::min(since.value_or(work.began), work.began);
      }
    }
    enough = ++count >= (record.definition == sync ? 1 : 2) * Survey::length;
  };
  for (std::string_view records; !enough && !(records = log.next()).empty();) {
    for_each_record(table, records, look_at);
  }
  // Sorting decimal timestamps as text leaves a descent wherever their lengths differ.
  result.newest_first = form == Form::binary || descents * 20 > count;
  result.rate = estimate_rate(std::move(syncs), clocks_per_second);
  return result;
}

}  // namespace telltale::import::mps

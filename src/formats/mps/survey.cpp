#include "formats/mps/survey.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace telltale::import::mps {

Survey survey(Log& log, const Table& table, Form form) {
  const Definition* const sync = &table.find("EventClockSync");
  const Definition* const init = &table.find("EventInit");
  Survey result{.first_ticks = UINT64_MAX, .rate = {}};
  double clocks_per_second = 1e6;  // As POSIX requires.
  std::vector<Sync> syncs;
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

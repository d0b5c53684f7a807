// The JSON that the page asks for. viewer/src/api/types.ts describes it; a test holds the two
// together, and none of it is a public interface. Times are the page's: see `Reading::origin`.
#pragma once

#include "viewer/server/reading.hpp"
#include "viewer/timeline/search.hpp"

namespace telltale::view {

/// All the runs; and this one's totals, types, processes and, `with_rows`, what the timeline lays
/// out.
std::string trace_json(Opening& opening, trace::RunId run, bool with_rows, Json::Limits limits);
/// The latest figures of each meter.
std::string meters_json(const Reading& reading, Json::Limits limits);

struct PictureRequest {
  Window window;
  std::uint64_t cells = 0;  ///< At most so many.
  std::vector<RowId> rows;
};
std::string picture_json(Reading& reading, const PictureRequest& request);
/// A process's pauses and memory counters, by default over the whole run.
std::string charts_json(Reading& reading, trace::ProcessId process,
                        std::optional<Window> window = {});

/// Null if there is no such event.
std::string event_json(Reading& reading, std::optional<Position> position);
/// With the tallies of each process's counters.
std::string tallies_json(const Reading& reading, const std::vector<Tally>& tallies,
                         const std::map<trace::ProcessId, std::vector<LevelTally>>& levels);
std::string open_spans_json(const Reading& reading, Json::Limits limits);

}  // namespace telltale::view

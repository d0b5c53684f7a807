// The JSON that the page asks for. viewer/src/api/types.ts describes it; the two change together,
// so none of it is a public interface. Times are the page's: see `Reading::origin`.
#pragma once

#include "viewer/server/reading.hpp"
#include "viewer/timeline/search.hpp"

namespace telltale::cli {

/// Totals, types, processes and, `with_rows`, what the timeline lays out.
std::string trace_json(Reading& reading, bool with_rows);
/// The latest figures of each meter.
std::string meters_json(const Reading& reading);

struct PictureRequest {
  view::Window window;
  std::uint64_t cells = 0;  ///< At most so many.
  std::vector<view::RowId> rows;
};
std::string picture_json(Reading& reading, const PictureRequest& request);
/// A process's pauses and memory counters over the whole trace.
std::string charts_json(Reading& reading, trace::ProcessId process);

/// Null if there is no such event.
std::string event_json(const Reading& reading, std::optional<view::Position> position);
std::string tallies_json(const Reading& reading, const std::vector<view::Tally>& tallies);

}  // namespace telltale::cli

// Chooses the blocks to read, places them in time, and accounts for the events that are absent.
#pragma once

#include "trace/load/store.hpp"

namespace telltale::trace {

/// Brings a recording's clock and its Process up to date with its catalogue.
void describe(Store& store, Recording& recording);

struct Horizon {
  /// Events numbered below this have been found or never will be. After any other that is absent,
  /// settling stops.
  std::uint64_t known = ~std::uint64_t{0};
  /// Nothing more will be found, so open spans are placed. Otherwise only known events are.
  bool last = true;
  /// Even a known event may yet be found, so settling stops at any that is absent.
  bool waits = false;
};

/// Moves a track's heads to the end of `store.blocks`, and adds to the totals.
void settle(Store& store, Recording& recording, Track& track, const Horizon& horizon);
/// Works out the totals that are not plain sums, and the warnings that follow from them.
void add_up(Store& store);
/// Adds the gaps that no stream accounts for. Those with no known place span their process.
void add_process_gaps(Store& store);
/// All of the above, for a store into which everything has been loaded.
void settle_all(Store& store);

}  // namespace telltale::trace

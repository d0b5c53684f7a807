// Writes one stream as OTF2 wants it: in order of time, with regions that nest.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "formats/otf2/library.hpp"

namespace telltale::exports::otf2 {

struct Visit {
  OTF2_TimeStamp start = 0;
  OTF2_TimeStamp end = 0;
  std::uint64_t sequence = 0;
  OTF2_RegionRef region = 0;
  std::uint32_t collective = 0;  ///< 1 more than its place among the stream's, if it is one.
};

struct Collective {
  OTF2_CollectiveOp operation = 0;
  OTF2_CommRef communicator = 0;
  std::uint32_t root = 0;
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
};

struct Transfer {
  OTF2_TimeStamp time = 0;
  std::uint64_t sequence = 0;
  std::uint64_t size = 0;
  std::uint64_t posted = 0;
  std::uint32_t peer = 0;
  OTF2_CommRef communicator = 0;
  std::uint32_t tag = 0;
  bool is_send = false;
};

/// In any order.
struct Records {
  std::vector<Visit> visits;
  std::vector<Collective> collectives;
  std::vector<Transfer> transfers;
};

/// A region that outlasts one around it is left with that one and entered again, which keeps both
/// their inclusive and exclusive times.
void write_records(Records records, OTF2_EvtWriter* writer, std::string_view path);

}  // namespace telltale::exports::otf2

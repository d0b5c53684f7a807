// The records of a Projections log, and which fields they have in each version.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "formats/charm/run.hpp"
#include "telltale/model.hpp"

namespace telltale::import::charm {

/// With the runtime's own names.
enum class RecordType : std::uint8_t {
  creation = 1,
  begin_processing = 2,
  end_processing = 3,
  enqueue = 4,
  dequeue = 5,
  begin_computation = 6,
  end_computation = 7,
  begin_interrupt = 8,
  end_interrupt = 9,
  message_recv = 10,
  begin_trace = 11,
  end_trace = 12,
  user_event = 13,
  begin_idle = 14,
  end_idle = 15,
  begin_pack = 16,
  end_pack = 17,
  begin_unpack = 18,
  end_unpack = 19,
  creation_bcast = 20,
  creation_multicast = 21,
  begin_func = 22,
  end_func = 23,
  user_supplied = 26,
  memory_usage = 27,
  user_supplied_note = 28,
  user_supplied_bracketed_note = 29,
  end_phase = 30,
  user_stat = 32,
  begin_user_event_pair = 98,
  end_user_event_pair = 99,
  user_event_pair = 100,
};

/// What a line holds next, and the field that it becomes.
enum class Item : std::uint8_t {
  time,  ///< No field.
  integer,
  real,
  nesting,     ///< An integer that older writers leave out; it is then 0.
  old_entry,   ///< An integer that is there only if five more follow; otherwise it is -1.
  index,       ///< An array, as long as the entry's chare has dimensions.
  counters,    ///< An array, as long as the .sts has hardware counters.
  processors,  ///< An array: a multicast's receivers.
  rest,        ///< Text, to the end of the line.
  note,        ///< Text, after its length.
};

struct RecordLayout {
  trace::EventType type;
  std::vector<Item> items;
  /// If so the type ends in a further field, `name`, for the id in field `named_field`.
  std::optional<Named> named;
  std::size_t named_field = 0;
};

/// Nothing for a number that is no record type. `version` is in tenths.
std::optional<RecordLayout> layout_of(std::size_t type, int version, bool has_counters);

}  // namespace telltale::import::charm

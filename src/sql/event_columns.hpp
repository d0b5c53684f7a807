// Which columns a table of events has, and where each takes its values from.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sql/table.hpp"

namespace telltale::sql {

enum class Origin : std::uint8_t {
  time,
  duration,
  open,
  process,
  stream,
  sequence,
  type,
  field,
  label
};

struct EventColumn {
  TableColumn column;
  Origin origin = Origin::field;
  /// For a field or its label: the field's index in each version of the type that has it.
  std::vector<std::optional<std::size_t>> fields = {};
};

std::vector<EventColumn> columns_of_all_events();

/// The versions' fields, joined by name. A name that is taken, whatever its case, gets `_2`, `_3`
/// and so on; so does a field whose versions have no SQL type in common.
std::vector<EventColumn> columns_of_type(const std::vector<const trace::EventType*>& versions);

}  // namespace telltale::sql

// From the recorder's definition of an event type to the reader's and the writer's.
#pragma once

#include "telltale/model.hpp"
#include "telltale/telltale.h"

namespace telltale::trace {

/// The type as a trace holds it: `writer.define(event_type(telltale_gc_pause_type))`.
inline EventType event_type(const telltale_type& definition) {
  const auto text = [](const char* words) { return std::string(words != nullptr ? words : ""); };
  EventType type{.name = text(definition.name),
                 .shape = static_cast<Shape>(definition.shape),
                 .kind = text(definition.kind),
                 .description = text(definition.description)};
  if (type.kind.empty()) type.kind = type.domain();
  for (std::size_t i = 0; i < definition.field_count; ++i) {
    const telltale_field& given = definition.fields[i];
    Field field{.name = text(given.name),
                .type = static_cast<FieldType>(given.type & ~TELLTALE_ARRAY),
                .unit = text(given.unit),
                .array = (given.type & TELLTALE_ARRAY) != 0};
    for (std::size_t j = 0; j < given.enumerator_count; ++j) {
      field.enumerators.emplace_back(given.enumerators[j].value, text(given.enumerators[j].name));
    }
    type.fields.push_back(std::move(field));
  }
  return type;
}

}  // namespace telltale::trace

// Labels travel as rows of one fixed, untimed type in streams of their own (`stream_labels`), so
// that a reader can load them without decoding events. They are not events and have no type entry.
#pragma once

#include "guest/format/row.hpp"

namespace telltale::format {

/// Reserved in every recording; event types start after it.
constexpr std::uint16_t label_type_id = 1;

/// Streams from this id on each list the labels that were live at one moment.
constexpr std::uint64_t label_table_stream = std::uint64_t{1} << 62;

/// Exactly a row's fields. Changes apply by time, then serial; a repeated serial is a copy.
struct LabelChange {
  std::uint64_t serial;
  std::uint64_t stamp;
  std::uint64_t address;
  /// If not 0, the label of this address, if it has one, moves to `address`.
  std::uint64_t from;
  /// The labelling thread's stream (0 if none) and how many events it held by then.
  std::uint64_t stream;
  std::uint64_t sequence;
  std::uint32_t symbol;  ///< 0 with no `from` removes the label.
  std::uint32_t given;   ///< 1 if the stamp is monotonic nanoseconds, not ticks.
};
static_assert(sizeof(LabelChange) == 56);

constexpr std::size_t label_row_size = row_header_size + sizeof(LabelChange);

constexpr Layout label_layout() {
  Layout layout{true, TELLTALE_SHAPE_UNTIMED, 0, 0, 0, {}};
  for (int i = 0; i < 6; ++i) layout.add_field(TELLTALE_U64);
  for (int i = 0; i < 2; ++i) layout.add_field(TELLTALE_U32);
  return layout;
}

}  // namespace telltale::format

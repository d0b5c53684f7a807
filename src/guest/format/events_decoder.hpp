// Reads an events block back into 64-bit columns. The input may be garbage: every length is checked
// against the bytes that are there and against the format's limits before it is used.
#pragma once

#include "guest/format/column_reader.hpp"
#include "guest/format/events_head.hpp"

namespace telltale::format {

struct EventsHead {
  StreamState state;
  EventsExtent extent;
  Bytes runs;  ///< `extent.run_count` Run, each read with `get_record<Run>`.
};

/// Nothing unless the head is sound: at most `max_block_events`, no run empty or of type 0, the
/// runs' counts adding up to the block's, and no sequence number past 2^64.
std::optional<EventsHead> parse_events_head(Bytes head);

/// Walks a body, plain or archived. Each call takes the next column, so they come in this order:
///
///   places(), ticks(), and for each run of the head:
///     integers() if its tag has row_given     its stamps
///     integers() if its type is a span        its durations
///     field() for each field
///
/// An empty `out` skips the column without decoding it; otherwise it has exactly the stated size.
/// The walk may be left at any point. A failure sticks, and what was written is then meaningless.
class EventsDecoder {
 public:
  EventsDecoder(const EventsHead& head, Bytes body, Workspace& workspace,
                const Kernels& kernels = best_kernels())
      : head_(head), in_(body), workspace_(workspace), kernels_(kernels) {}

  /// For each run in turn, the places of its events in the block. They lie in the workspace.
  /// Nothing if they are not `wanted`, or there is only one run.
  std::span<const std::uint16_t> places(bool wanted);
  /// One stamp for each event that has a stamp and no row_given, in stream order.
  void ticks(Values out);
  /// One value for each event of the run.
  void integers(Values out);
  /// One value for each event of the run, as `trace::Column::values` has them. Returns the `data`
  /// of a string, bytes or array field, which lies in the body or the workspace.
  Bytes field(std::uint8_t field_type, Values out);
  /// Skips all of a run's columns.
  void skip_run(std::uint16_t tag, const Layout& layout);

  [[nodiscard]] bool ok() const { return in_.ok(); }
  /// Every column has been taken and nothing is left over.
  [[nodiscard]] bool finished() const { return ok() && in_.rest().empty(); }

 private:
  Bytes fail();
  template <class Item>
  std::span<Item> allocate(std::size_t count);
  void read_narrowed(const StoredColumn& column, std::span<std::uint16_t> out);
  Bytes variable_field(std::uint8_t field_type, Values out);
  Bytes distinct_data(std::uint8_t field_type, Values ends);
  Bytes array_data(const StoredColumn& column, std::uint8_t element);
  Bytes repeat_data(Bytes data, Values distinct_ends, Values choices);

  EventsHead head_;
  ByteReader in_;
  Workspace& workspace_;
  const Kernels& kernels_;
  /// What is left for the variable fields, of the most that the block's rows can have held.
  std::size_t data_room_ = head_.extent.count == 1 ? max_row_size : max_chunk_size;
};

}  // namespace telltale::format

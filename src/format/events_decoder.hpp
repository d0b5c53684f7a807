// Reads an events block back into 64-bit columns. The input may be garbage: every length is checked
// against the bytes that are there and against the format's limits before it is used.
#pragma once

#include "format/events_head.hpp"

namespace telltale::format {

struct EventsHead {
  StreamState state;
  EventsExtent extent;
  Bytes runs;  ///< `extent.run_count` Run, each read with `get_record<Run>`.
};

/// Nothing unless the head is sound: at most `max_block_events`, no run empty or of type 0, the
/// runs' counts adding up to the block's, and no sequence number past 2^64.
std::optional<EventsHead> parse_events_head(Bytes head);

/// What decoding needs beyond libc; src/reader/archive.hpp has the real one.
class Workspace {
 public:
  /// `size` bytes that stay valid until the owner says otherwise; fewer on failure.
  virtual Buffer allocate(std::size_t /*size*/) { return {}; }
  /// Decompresses one zstd frame. False unless it fills `to` exactly.
  virtual bool inflate(Bytes /*from*/, Buffer /*to*/) { return false; }

 protected:
  ~Workspace() = default;
};

using Values = std::span<std::uint64_t>;

/// Walks a body, plain or archived. Each call takes the next column, so they come in this order:
///
///   order(), ticks(), and for each run of the head:
///     integers() if its tag has row_given     its stamps
///     integers() if its type is a span        its durations
///     field() for each field
///
/// An empty `out` skips the column without decoding it; otherwise it has exactly the stated size.
/// The walk may be left at any point. A failure sticks, and what was written is then meaningless.
class EventsDecoder {
 public:
  EventsDecoder(const EventsHead& head, Bytes body, Workspace& workspace)
      : head_(head), in_(body), workspace_(workspace) {}

  /// Each event's run, for `extent.count` events; checked to agree with the runs' counts. With one
  /// run it is all zeros, and better skipped.
  void order(Values out);
  /// One stamp for each event that has a stamp and no row_given, in stream order.
  void ticks(Values out) { integers(out); }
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
  Bytes variable_field(std::uint8_t field_type, Values out);

  EventsHead head_;
  ByteReader in_;
  Workspace& workspace_;
  std::size_t data_size_ = 0;  ///< Of the variable fields decoded so far.
};

}  // namespace telltale::format

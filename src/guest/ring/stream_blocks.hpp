// Blocks for what a ring holds outside its chunks.
#pragma once

#include "guest/format/closing.hpp"
#include "guest/ring/layout.hpp"
#include "guest/ring/workspace.hpp"

namespace telltale::ring {

/// Encodes rows of one recording and gives the blocks to a sink.
struct BlockWriter {
  std::uint64_t recording;
  const format::Layouts& layouts;
  Workspace workspace;
  format::BlockSink& sink;

  /// Valid until the workspace is used again.
  [[nodiscard]] format::Bytes encode(const format::StreamState& state, format::Bytes rows) const {
    return format::encode_events(recording, state, rows, layouts, workspace.scratch()).block;
  }
  /// False if the block was not stored.
  [[nodiscard]] bool write(const format::StreamState& state, format::Bytes rows) const {
    return sink.write(encode(state, rows));
  }
};

/// The row of an open span, made into that of one which was still open at `now`.
void mark_open(format::Buffer row, Moment now);
/// The span at `place`, if there is one and it has not ended.
std::optional<SpanPlace::Row> read_open_span(const Ring& ring, const Slot& slot,
                                             const SpanPlace& place);
bool has_open_spans(const Slot& slot);

/// The stream's name, losses and open spans, as of when it held `emitted` events.
bool write_stream_state(const BlockWriter& out, const Ring& ring, const Slot& slot,
                        std::uint64_t emitted, Moment now);

bool write_live_labels(const BlockWriter& out, const Ring& ring);

enum class Meters : std::uint8_t { changed, all };
/// A `telltale.meter` event for each meter, or each that has changed since the tender last did
/// this. The tender passes `remember`; a reader of the ring may not write to it.
bool write_meters(const BlockWriter& out, const Ring& ring, Meters which, bool remember);

format::CloseHead counts_so_far(const Ring& ring);

}  // namespace telltale::ring
